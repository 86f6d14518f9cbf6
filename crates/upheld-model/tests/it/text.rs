use upheld_model::text::{bare, escaped, listed, nearest, safe};
use upheld_model::{json, limits};

#[test]
fn what_a_terminal_acts_on_is_escaped_and_the_rest_is_kept() {
    assert_eq!(escaped("a\u{1b}[2J\r\n\u{9b}\u{202e}"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}");
    assert_eq!(escaped("café 返金 \"😀\""), "café 返金 \"😀\"");
}

#[test]
fn long_text_and_long_lists_are_cut() {
    let longest = "é".repeat(limits::SHOWN_CHARS);
    assert_eq!(safe(&longest), longest);
    assert_eq!(safe(&format!("{longest}é")), format!("{longest}…"));
    assert_eq!(listed(1..=12, " "), "1 2 3 4 5 6 7 8 9 10 and 2 more");
}

#[test]
fn a_string_keeps_its_quotes_where_it_could_be_taken_for_something_else() {
    assert_eq!(bare(&"O-1042".into()), "O-1042");
    for written in [r#""7""#, r#""null""#, r#""""#, r#""a b""#, r#""[1]""#, "7", "null"] {
        assert_eq!(bare(&json::parse(written).unwrap()), written);
    }
}

#[test]
fn only_a_near_name_is_suggested() {
    let suggested = ["atMost", "at_mots", "at_leest", "colour"].map(|given| nearest(given, ["at_least", "at_most"]));
    assert_eq!(suggested, [Some("at_most"), Some("at_most"), Some("at_least"), None]);
}
