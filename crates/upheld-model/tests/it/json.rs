use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use serde_json::Value as Peer;
use upheld_model::json::{self, JsonErrorKind};
use upheld_model::{NumberError, Payload, Value, limits};

fn refusal(text: &str) -> JsonErrorKind {
    json::parse(text).unwrap_err().kind
}

fn documents() -> impl Strategy<Value = Peer> {
    let text = || vec(any::<char>(), 0..8).prop_map(String::from_iter);
    let leaves = prop_oneof![
        Just(Peer::Null),
        any::<bool>().prop_map(Peer::from),
        any::<i64>().prop_map(Peer::from),
        any::<u64>().prop_map(Peer::from),
        any::<i32>().prop_map(|eighths| Peer::from(f64::from(eighths) / 8.0)),
        text().prop_map(Peer::from),
    ];
    leaves.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Peer::from),
            btree_map(text(), inner, 0..4).prop_map(Peer::from_iter)
        ]
    })
}

fn converted(peer: &Peer) -> Value {
    match peer {
        Peer::Null => Value::Null,
        Peer::Bool(flag) => (*flag).into(),
        Peer::Number(number) => Value::Number(number.to_string().parse().unwrap()),
        Peer::String(text) => text.as_str().into(),
        Peer::Array(items) => items.iter().map(converted).collect(),
        Peer::Object(members) => Value::Map(members.iter().map(|(key, own)| (key.as_str(), converted(own))).collect()),
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn what_serde_json_writes_reads_the_same(document in documents()) {
        let expected = converted(&document);
        for text in [format!("{document}"), format!("{document:#}"), expected.to_string()] {
            prop_assert_eq!(&json::parse(&text).unwrap(), &expected);
        }
    }

    #[test]
    fn what_serde_json_refuses_is_refused_read_or_skipped(document in documents(), at: prop::sample::Index) {
        let original: Vec<char> = document.to_string().chars().collect();
        for stray in "{}[],:\"\\0-.e \n".chars() {
            let mut damaged = original.clone();
            damaged[at.index(original.len())] = stray;
            let text = String::from_iter(damaged);
            let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
            match json::parse(&text) {
                Ok(_) => prop_assert!(is_json, "{text}"),
                Err(error) => prop_assert!(!is_json || !error.is_syntax(), "{text}: {error}"),
            }
            if !is_json {
                prop_assert!(json::read(&text, |cursor| cursor.skip()).is_err(), "{text}");
            }
        }
    }
}

#[test]
fn equality_ignores_key_order_but_not_type() {
    let parse = |text| json::parse(text).unwrap();
    assert_eq!(parse(r#"{"a": 1, "b": [2.0]}"#), parse(r#"{"b": [2], "a": 1e0}"#));
    for other in [r#""1""#, "true", "[1]"] {
        assert_ne!(parse("1"), parse(other));
    }
}

#[test]
fn a_repeated_key_is_refused_however_it_is_spelt() {
    let many: String = (0..100).map(|n| format!(r#""k{n}": 0, "#)).collect();
    for text in [r#"{"a": 1, "a": 1}"#, r#"[{"x": {"a": 1, "\u0061": 2}}]"#, &format!(r#"{{"a": 1, {many}"a": 2}}"#)] {
        assert_eq!(refusal(text), JsonErrorKind::DuplicateKey("a".into()));
    }
}

#[test]
fn half_a_surrogate_pair_becomes_the_replacement_character() {
    let cases = [
        (r#""\ud83d""#, "\u{fffd}"),
        (r#""a\ude00b""#, "a\u{fffd}b"),
        (r#""\ud83d\ud83d\ude00""#, "\u{fffd}😀"),
        (r#""\uD83D\n""#, "\u{fffd}\n"),
        (r#""\\ud83d \ud83d""#, "\\ud83d \u{fffd}"),
    ];
    for (text, expected) in cases {
        assert_eq!(json::parse(text), Ok(expected.into()), "{text}");
    }
}

#[test]
fn limits_are_exact() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(json::parse(&nested(limits::NESTING)).is_ok());
    assert_eq!(refusal(&nested(limits::NESTING + 1)), JsonErrorKind::TooDeep);
    assert_eq!(refusal(&nested(100_000)), JsonErrorKind::TooDeep);
    assert_eq!(refusal("[1e401]"), JsonErrorKind::Number(NumberError::Exponent));
    assert_eq!(refusal(&"7".repeat(limits::DIGITS + 1)), JsonErrorKind::Number(NumberError::Digits));
}

#[test]
fn odd_numbers_are_kept_but_are_not_exact() {
    for text in ["NaN", "Infinity", "-Infinity"] {
        assert!(!json::parse(text).unwrap().is_exact(), "{text}");
    }
    assert!(!json::parse_lenient("1e401").unwrap().is_exact());
}

#[test]
fn only_a_whole_object_or_array_in_a_string_is_parsed() {
    assert_eq!(Payload::from_text(" [1]"), Payload::Value(json::parse("[1]").unwrap()));
    for text in ["7", "null", "[note] hello", r#"{"a": 1"#, "{} {}"] {
        assert_eq!(Payload::from_text(text), Payload::Value(text.into()));
    }
    assert!(matches!(Payload::from_text(r#"{"a": 1, "a": 2}"#), Payload::Unreadable(_)));
}

#[test]
fn a_string_is_passed_over_and_decoded_as_serde_json_reads_it() {
    let pieces = [
        "a",
        "\\\\",
        "\\\"",
        "\\n",
        "\\u00e9",
        "\\u00",
        "\\x",
        "\\",
        "\"",
        "é",
        "\n",
        "\\ud83d\\ude00",
        "\\ud7ff",
        "a stretch with no escape",
    ];
    let texts = proptest::collection::vec(prop_oneof![6 => 0..4_usize, 1 => 0..pieces.len()], 0..60);
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    for _ in 0..5_000 {
        let picked = proptest::strategy::ValueTree::current(&texts.new_tree(&mut runner).unwrap());
        let text = format!("\"{}\", 1", picked.into_iter().map(|piece| pieces[piece]).collect::<String>());
        let mut peer = serde_json::Deserializer::from_str(&text).into_iter::<String>();
        let decoded = peer.next().unwrap().ok();
        let raw = json::Cursor::new(&text).raw().ok();
        let written = decoded.as_ref().map(|_| text.split_at(peer.byte_offset()).0);
        assert_eq!(raw.map(|raw| raw.text()), written, "{text}");
        assert_eq!(raw.and_then(|raw| raw.string()).as_deref(), decoded.as_deref(), "{text}");
        assert_eq!(json::Cursor::new(&text).string().ok().as_deref(), decoded.as_deref(), "{text}");
    }
}
