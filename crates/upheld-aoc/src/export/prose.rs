//! An action's terms in words, and users' text in Markdown.

use upheld_model::text::is_unprintable;

use crate::{Action, EffectClass, Gate};

/// What an agent should know before it calls the action. None of it is the user's text.
pub(super) fn terms(action: &Action) -> String {
    let effect = match action.effect_class {
        EffectClass::ReadOnly => "Changes nothing.",
        EffectClass::ReversibleInternal => "Changes only this app, and can be undone.",
        EffectClass::External => "Changes something outside this app.",
        EffectClass::Irreversible => "Cannot be undone.",
    };
    let gate = match action.gate {
        Gate::None => "Needs no approval.",
        Gate::Preview => "First show the person what it will do.",
        Gate::ReviewRequired => "First show the person what it will do, and get their approval.",
        Gate::AuthorizationRequired => "A person must first authorize it outside the conversation.",
        Gate::Forbidden => "Never do or propose it.",
    };
    format!("{effect} {gate}")
}

/// The label and the terms, as plain text.
pub(super) fn description(action: &Action) -> String {
    let label = action.label.trim();
    let stop = if label.ends_with(['.', '!', '?']) { "" } else { "." };
    format!("{label}{stop} {}", terms(action))
}

pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One line of Markdown that reads as `text`, at the start of a block, in a heading or in a link. Never empty.
pub(super) fn markdown(text: &str) -> String {
    let characters: Vec<char> = one_line(text).chars().collect();
    let is_word = |at: Option<usize>| at.and_then(|at| characters.get(at)).is_some_and(char::is_ascii_alphanumeric);
    let leading_digits = characters.iter().take_while(|character| character.is_ascii_digit()).count();
    let mut written = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let is_markup = match character {
            '\\' | '`' | '*' | '<' | '>' | '&' | '#' | '~' | '|' | '$' => true,
            '_' => !(is_word(at.checked_sub(1)) && is_word(Some(at + 1))),
            '-' | '+' => at == 0,
            '.' | ')' => at > 0 && at == leading_digits,
            _ => false,
        };
        // Readers of llms.txt end a link's name at the first `]`, even after a backslash.
        if matches!(character, '[' | ']') || is_unprintable(character) {
            written += &format!("&#{};", u32::from(character));
        } else {
            written.extend(is_markup.then_some('\\').into_iter().chain([character]));
        }
    }
    if written.is_empty() { "&#32;".to_owned() } else { written }
}
