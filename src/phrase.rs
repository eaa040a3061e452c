//! Text that mentions options. The library says which option it means, and each interface spells that in its own way.

/// An option that a message can mention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named as its option")]
pub enum OptionName {
    Array,
    At,
    Column,
    Data,
    E,
    Exact,
    Lines,
    Method,
    Set,
    Sheet,
    Start,
    Steps,
    Tau,
    Theta,
    Time,
    Tol,
    Where,
}

/// What a message suggests for an option.
#[derive(Clone, Debug)]
pub enum Example {
    /// The option is only named.
    None,
    /// A number, a placeholder in capitals, or text in quotes.
    Value(String),
    /// A name, and the value for it.
    Named(String, String),
    /// The first line, unless it is the file's first, and the last.
    Lines(Option<u32>, u32),
}

/// An option, as a message mentions it.
#[derive(Clone, Debug)]
pub struct Mention(pub OptionName, pub Example);

/// How an interface writes an option.
pub type Spelling = fn(&Mention) -> String;

impl OptionName {
    /// The option's name in the shell and in Python.
    pub fn word(self) -> String {
        if self == Self::E { "E".into() } else { format!("{self:?}").to_lowercase() }
    }

    pub(crate) fn alone(self) -> Mention {
        Mention(self, Example::None)
    }

    pub(crate) fn with(self, value: impl ToString) -> Mention {
        Mention(self, Example::Value(value.to_string()))
    }

    pub(crate) fn naming(self, name: &str, value: impl ToString) -> Mention {
        Mention(self, Example::Named(name.into(), value.to_string()))
    }
}

impl Mention {
    pub(crate) fn lines(first: Option<u32>, last: u32) -> Self {
        Self(OptionName::Lines, Example::Lines(first, last))
    }
}

/// The spelling of the Rust interface, such as `Options::start("x", 1)`.
pub fn in_rust(Mention(option, example): &Mention) -> String {
    let method = match option {
        OptionName::Array | OptionName::Data | OptionName::Set => format!("Builder::{}", option.word()),
        OptionName::Where => "Builder::rows_where".into(),
        OptionName::At => "Problem::eval".into(),
        OptionName::Column => "Table::name".into(),
        OptionName::Lines | OptionName::Sheet => "Table::read".into(),
        _ => format!("Options::{}", option.word().to_lowercase()),
    };
    match (option, example) {
        (_, Example::None) | (OptionName::At, _) => method,
        (_, Example::Lines(first, last)) => format!("{method}(.., Some(({}, {last})))", first.unwrap_or(1)),
        (OptionName::Sheet, Example::Value(sheet)) => format!("{method}(.., Some({sheet}), ..)"),
        (OptionName::Method, Example::Value(name)) => format!("{method}({name:?}.parse()?)"),
        (OptionName::Column, Example::Named(name, header)) => {
            format!("{method}({name:?}, \"{}\")", header.trim_matches('"'))
        }
        (_, Example::Value(value)) => format!("{method}({value})"),
        (_, Example::Named(name, value)) => format!("{method}({name:?}, {value})"),
    }
}

#[derive(Clone, Debug)]
enum Piece {
    Words(String),
    Option(Mention),
}

/// Words and mentions of options, in order. [`phrase!`] makes one.
#[derive(Clone, Debug)]
pub(crate) struct Phrase(Vec<Piece>);

impl Phrase {
    pub fn join(parts: impl IntoIterator<Item = Self>) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }

    pub fn spelt(&self, spelling: Spelling) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Words(words) => words.clone(),
            Piece::Option(mention) => spelling(mention),
        };
        self.0.iter().map(text).collect()
    }
}

impl<T: Into<String>> From<T> for Phrase {
    fn from(words: T) -> Self {
        Self(vec![Piece::Words(words.into())])
    }
}

impl From<Mention> for Phrase {
    fn from(mention: Mention) -> Self {
        Self(vec![Piece::Option(mention)])
    }
}

/// Joins words, mentions and other phrases.
macro_rules! phrase {
    ($($part:expr),+ $(,)?) => {
        $crate::phrase::Phrase::join([$($crate::phrase::Phrase::from($part)),+])
    };
}
pub(crate) use phrase;
