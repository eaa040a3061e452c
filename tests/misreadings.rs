#[test]
fn joined_tables_give_all_their_columns() {
    let tables = ["id,u\n1,1\n2,\n3,3\n", "id,v\n1,10\n2,20\n3,30\n", "id,w\n1,100\n2,200\n"];
    let all = tables.iter().fold(Table::new(), |all, text| all.join(Table::parse(text).unwrap()));
    let value = |text: &str| Problem::builder(text).data(all.clone()).build()?.value(&[]);
    assert_eq!(value("sum(u[i] v[i], i = 1..len(u)) + sum(w[i], i = 1..len(w))").unwrap(), 400.0);
    assert!(value("id[1]").is_err() && value("len(id)").is_err());
    assert!(Problem::builder("v ~ a w").data(all).fit(&Options::new()).unwrap_err().message().contains("2 rows"));
}
