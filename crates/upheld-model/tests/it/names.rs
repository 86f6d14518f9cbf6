//! Paths into values, and patterns for tools.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use upheld_model::{NamePattern, Path, Value, json};

fn path(text: &str) -> Path {
    text.parse().unwrap()
}

#[test]
fn a_path_leads_to_a_value_or_breaks_off() {
    let order = json::parse(r#"{"items": [{"id": "a", "tag": null}, {"id": "b"}], "none": []}"#).unwrap();
    let (a, b) = (Value::from("a"), Value::from("b"));
    assert_eq!([path("items[1].id").get(&order), path("items.0.id").get(&order)], [Some(&b), Some(&a)]);
    assert_eq!(path("items[0].tag").get(&order), Some(&Value::Null));
    for text in ["items[2]", "items.id", "items[0].id.x", "absent"] {
        assert_eq!(path(text).get(&order), None, "{text}");
    }
    assert_eq!(path("items[*].id").all(&order), Some(vec![&a, &b]));
    assert_eq!(path("none[*].id").all(&order), Some(vec![]));
    assert_eq!(path("items[*].tag").all(&order), None);
}

#[test]
fn malformed_paths_are_refused() {
    for text in ["", ".", "a.", ".a", "a..b", "a[", "a]", "a[]", "a[-1]", "a[x]", "a[0]b", "a.[0]"] {
        assert!(text.parse::<Path>().is_err(), "{text}");
    }
}

#[test]
fn a_name_matches_whole_or_behind_a_host_prefix() {
    let refund = NamePattern::new("refund");
    for name in ["refund", "mcp__shop__refund", "mcp__my__shop__refund"] {
        assert!(refund.matches(name), "{name}");
    }
    for name in ["Refund", "refunds", "shop__refund", "mcp__refund", "mcp__shop__issue_refund"] {
        assert!(!refund.matches(name), "{name}");
    }
    assert!(NamePattern::new("cancel_*").matches("mcp__shop__cancel_order"));
}

fn fits(pattern: &[char], name: &[char]) -> bool {
    match pattern {
        [] => name.is_empty(),
        ['*', rest @ ..] => (0..=name.len()).any(|taken| fits(rest, &name[taken..])),
        [first, rest @ ..] => name.first() == Some(first) && fits(rest, &name[1..]),
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn stars_agree_with_backtracking(
        pattern in vec(select(vec!['a', 'é', '*']), 0..6),
        names in vec(vec(select(vec!['a', 'é']), 0..6), 16),
    ) {
        let compiled = NamePattern::new(&String::from_iter(&pattern));
        for name in names {
            prop_assert_eq!(compiled.matches(&String::from_iter(&name)), fits(&pattern, &name));
        }
    }
}
