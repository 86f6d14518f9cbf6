use upheld_model::{json, yaml};

/// The code of the error, and the text that it underlines.
fn refusal(source: &str) -> (&'static str, &str) {
    let error = yaml::parse(source).unwrap_err();
    (error.code, source.get(error.span).unwrap())
}

#[test]
fn yaml_as_people_write_it() {
    let cases = [
        ("", "null"),
        ("# only a comment\n", "null"),
        (
            "[no, on, 2024-05-15, 12:30, 1_000, '7', !!str 8]",
            r#"["no", "on", "2024-05-15", "12:30", "1_000", "7", "8"]"#,
        ),
        ("[~, NULL, True, 0x1F, 0o17, +1.50, .5, 1e3]", "[null, null, true, 31, 15, 1.5, 0.5, 1000]"),
        ("[18446744073709551617, 0.10000000000000000001]", "[18446744073709551617, 0.10000000000000000001]"),
        ("---\r\na: 1 # why\r\nb:\r\n- x\r\n...\r\n", r#"{"a": 1, "b": ["x"]}"#),
        ("a: 1\n---\n", r#"{"a": 1}"#),
        ("a: |\n  one\n  two\nb: >-\n  one\n  two\n", r#"{"a": "one\ntwo\n", "b": "one two"}"#),
        ("007: a\ntrue: b\n", r#"{"007": "a", "true": "b"}"#),
        ("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}\n", r#"{"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}}"#),
        ("- f(\"a\", b=[1, 2])\n", r#"["f(\"a\", b=[1, 2])"]"#),
    ];
    for (source, expected) in cases {
        assert_eq!(yaml::parse(source).unwrap().to_value(), json::parse(expected).unwrap(), "{source}");
    }
}

#[test]
fn spans_count_bytes() {
    let source = "é: [ü, 2]\nb:\n  - x\n  - y\n\n# the end\n";
    let root = yaml::parse(source).unwrap();
    let written = |key| source.get(root.get(key).unwrap().span.clone()).unwrap();
    assert_eq!((written("é"), written("b")), ("[ü, 2]", "- x\n  - y"));
}

#[test]
fn what_is_ambiguous_is_refused_at_its_place() {
    assert_eq!(refusal("a: 1\n'a': 2\n"), ("duplicate-key", "'a'"));
    assert_eq!(refusal("a: {b: 1, b: 1}\n"), ("duplicate-key", "b"));
    assert_eq!(refusal("a: 1\n---\nb: 2\n"), ("yaml-syntax", "b: 2"));
    assert_eq!(refusal("a: 1e401\n"), ("limit", "1e401"));
    for source in ["a: !custom 1", "a: [1", "a: *nowhere", "a: &a [*a]", "a:\n\t- b"] {
        assert_eq!(refusal(source).0, "yaml-syntax", "{source}");
    }
}

#[test]
fn aliases_and_nesting_are_bounded() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 10].join(", "));
    let bomb = "a0: &a0 x\n".to_owned() + &(1..20).map(level).collect::<String>();
    assert_eq!(refusal(&bomb), ("limit", "*a4"));

    let nested = |inner: &str| format!("{}{inner}{}", "[".repeat(100), "]".repeat(100));
    assert_eq!(refusal(&format!("a: &a {}\nb: {}", nested("x"), nested("*a"))), ("limit", "*a"));
    assert_eq!(refusal(&"- ".repeat(10_000)).0, "limit");
}

#[test]
fn aliases_of_a_long_text_are_refused() {
    let aliases = |count| format!("a: &a {}\nb: [{}]", "a".repeat(1 << 16), "*a,".repeat(count));
    assert!(yaml::parse(&aliases(256)).is_ok());
    assert_eq!(
        yaml::parse(&aliases(257)).unwrap_err().message,
        "aliases expand to more than 16 MiB of text, the limit"
    );
}

#[test]
fn brackets_far_past_the_limit_name_it() {
    assert_eq!(yaml::parse(&"[".repeat(10_000)).unwrap_err().message, "nesting is deeper than 128 levels, the limit");
}

#[test]
fn an_alias_shares_what_its_anchor_holds() {
    let root = yaml::parse("a: &a [1]\nb: *a").unwrap();
    let [a, b] = ["a", "b"].map(|key| root.get(key).unwrap().items().unwrap());
    assert!(std::ptr::eq(a, b));
}
