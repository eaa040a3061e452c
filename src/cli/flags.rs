//! How the shell writes the options that the library's messages mention.

use crate::phrase::{Example, Mention, OptionName};

pub fn in_shell(Mention(option, example): &Mention) -> String {
    let flag = if *option == OptionName::Array { "--data".into() } else { format!("--{}", option.word()) };
    match example {
        Example::None => flag,
        Example::Value(value) => format!("{flag} {value}"),
        // The name may have square brackets, which a shell would expand.
        Example::Named(name, value) if *option == OptionName::At => format!("{flag} '{name}={value}'"),
        Example::Named(name, value) => format!("{flag} {name}={value}"),
        Example::Lines(None, last) => format!("{flag} :{last}"),
        Example::Lines(Some(first), last) => format!("{flag} {first}:{last}"),
    }
}
