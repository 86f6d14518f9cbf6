//! The closed grammar of statements.

use upheld_rules::catalogue::RULES;
use upheld_rules::{Builder, Statement};

use crate::support::{compile, value};

fn refusal(statement: &str) -> String {
    Builder::new().statement(statement).unwrap_err().message
}

#[test]
fn python_and_typescript_spell_the_same_rule() {
    let spellings = [
        (
            r#"tool_cardinality("pay", at_most=1, per="id", soft=True)"#,
            vec![
                "tool_cardinality('pay', per='id', at_most=1, soft=True,)",
                "toolCardinality('pay', { per: 'id', atMost: 1, soft: true, })",
                "  tool_cardinality (\n  tool = 'pay',\r\n\tper = 'id', atMost = 1.0, at_least = None, soft = true )\n",
                r#"{"check": "tool_cardinality", "tool": "pay", "per": "id", "max": 1, "soft": true}"#,
            ],
        ),
        (
            r#"sum("refunds", "n", at_most=related("orders", "n", on="id"), where={"status": "paid"})"#,
            vec![
                "sum('refunds', 'n', at_most=related('orders', 'n', on='id'), status='paid')",
                "sum('refunds', 'n', {atMost: related('orders', 'n', {on: 'id'}), where: {status: 'paid'}})",
            ],
        ),
        (r#"trajectory_partial_order([["a", "b"]])"#, vec!["trajectory_partial_order([('a', 'b')])"]),
        (
            r#"tool_arg_satisfies("a", "b", "eq", {"soft": True})"#,
            vec![
                "toolArgSatisfies('a', 'b', 'eq', {soft: true})",
                "toolArgSatisfies('a', 'b', 'eq', {soft: true}, {})",
            ],
        ),
    ];
    for (canonical, others) in spellings {
        for spelling in others.into_iter().chain([canonical]) {
            assert_eq!(Statement::parse(spelling).unwrap().to_string(), canonical, "{spelling}");
        }
    }
}

#[test]
fn literals_mean_what_they_do_in_their_language() {
    for (literal, json) in [
        ("15_000", "15000"),
        ("-1.50e+2", "-150"),
        (".5", "0.5"),
        ("9007199254740993", "9007199254740993"),
        ("[None, null, False, true]", "[null, null, false, true]"),
        ("(5)", "5"),
        ("(5,)", "[5]"),
        ("()", "[]"),
        (r#"'it\'s "so"\\\n'"#, r#""it's \"so\"\\\n""#),
        (r#""\x41\u00e9\U0001F600\u{1F600}\ud83d\ude00""#, r#""Aé😀😀😀""#),
        (r#""\u202e\u{e0041}\r""#, r#""\u202e\udb40\udc41\r""#),
    ] {
        let statement = Statement::parse(&format!("tool_arg_satisfies('a', 'b', 'eq', {literal})")).unwrap();
        assert_eq!(statement.value("value"), Some(&value(json)), "{literal}");
        assert_eq!(Statement::parse(&statement.to_string()).unwrap().wire(), statement.wire(), "{literal}");
    }
}

#[test]
fn related_is_refused_outside_its_two_places() {
    assert_eq!(
        refusal(r#"sum("refunds", "amount_cents", at_most=[related("orders", "amount_cents", on="order_id")])"#),
        "calls are not allowed in arguments (position 48)"
    );
    let misuse = "`related` takes two names and a keyword: `related(resource, field, on=key)`";
    assert_refusals(&[
        ("count('r', equals=related^('o', 'n', on='id'))", "calls are not allowed in arguments"),
        ("count('r', equals=1, n=related^('o', 'n', on='id'))", "calls are not allowed in arguments"),
        ("sum('r', 'n', at_most={'n': related^('o', 'n', on='id')})", "calls are not allowed in arguments"),
        ("matches('r', related^('o', 'n', on='id'), 'n')", "calls are not allowed in arguments"),
        ("sum('r', 'n', at_most=related('o', 'n', on='id') ^+ 1)", "operators are not allowed"),
        ("sum('r', 'n', at_most=related(^orders, 'n', on='id'))", "`orders` is not a literal"),
        ("sum('r', 'n', at_most=related('o', 'n', ^'id'))", misuse),
        ("sum('r', 'n', at_most=related('o', ^1, on='id'))", misuse),
        ("sum('r', 'n', at_most=^related('o', 'n'))", misuse),
    ]);
}

/// Each statement has a `^` before the place that its refusal must point at.
fn assert_refusals(cases: &[(&str, &str)]) {
    for (marked, message) in cases {
        let position = marked.find('^').unwrap() + 1;
        assert_eq!(refusal(&marked.replace('^', "")), format!("{message} (position {position})"), "{marked}");
    }
}

#[test]
fn each_refusal_has_its_position_in_bytes() {
    assert_refusals(&[
        ("^", "expected a rule, such as `forbidden_tools([...])`, but the statement ends"),
        ("no_duplicate_tools^", "expected `(`, but the statement ends"),
        ("no_duplicate_tools()^; x()", "expected the end of the statement, found `;`"),
        ("forbidden_tools(['é×'] ^'b')", "expected `,` or `)`, found `'`"),
        ("forbidden_tools([^“a”])", "expected a value, found `“`"),
        ("forbidden_tools(open^('x'))", "calls are not allowed in arguments"),
        ("forbidden_tools([^pay])", "`pay` is not a literal"),
        ("forbidden_tools([^'pay])", "this string is never closed"),
        (r"forbidden_tools(['a^\q'])", "invalid escape"),
        (r"forbidden_tools(['^\ud83d'])", "invalid escape"),
        ("cost_under(1 ^* 2)", "operators are not allowed"),
        ("cost_under(^0x10)", "`0x10` is not a number"),
        ("cost_under(^1e401)", "a number's exponent is outside ±400, the limit"),
        ("output_matches_schema({'a': 1, ^'a': 2})", "duplicate key `a`"),
        ("^tool_cardinalty('a')", "unknown rule `tool_cardinalty`"),
        ("tool_cardinality('a', ^at_mots=1)", "`tool_cardinality` has no argument `at_mots`"),
        ("tool_cardinality('a', ^1)", "too many positional arguments for `tool_cardinality`"),
        ("tool_cardinality(at_most=1, ^'a')", "a positional argument cannot follow a keyword"),
        ("tool_cardinality('a', at_most=1, atMost=^2)", "`at_most` is given twice"),
        ("tool_cardinality('a', at_most=^-1)", "`at_most` must be a whole number, 0 or more, not `-1`"),
        ("^tool_called_before('a')", "`tool_called_before` needs `after`"),
        ("count('r', equals=1, ^per='id')", "a rule on records takes no `per`"),
        ("count('r', equals=1, ^when='x')", "a rule on records takes no `when`"),
        ("count('r', equals=1, ^within='1m')", "a rule on records takes no `within`"),
        ("count('r', equals=1, ^scope='all')", "a rule on records takes no `scope`"),
    ]);
}

#[test]
fn a_rule_that_makes_no_sense_is_refused() {
    for (statement, message) in [
        ("no_tool_cycles(5)", "`period` must be from 1 to 4, not 5"),
        ("no_tool_cycles(2, min_repeats=1)", "`min_repeats` must be 2 or more, not 1"),
        ("tool_cardinality('a')", "`tool_cardinality` needs `at_most` or `at_least`"),
        ("tool_cardinality('a', at_least=2, at_most=1)", "`at_least` is 2, which is above `at_most`"),
        ("tool_cardinality('a', at_most=1, within='soon')", "`soon` is not a duration"),
        ("tool_cardinality('a', at_most=1, per='a[*].b')", "`per` must lead to one value, so it cannot hold `[*]`"),
        ("tool_cardinality('@user', at_most=1)", "`tool_cardinality` judges calls, and cannot choose messages"),
        ("tool_called_before('a', 'b', other_per='id')", "`other_per` needs a `per` with as many paths"),
        ("tool_arg_satisfies('a', 'b', 'lt', '5')", r#"`lt` needs a number, not `"5"`"#),
        ("tool_arg_satisfies('a', 'b', 'in', 5)", "`in` needs a list, not `5`"),
        ("required_tools([])", "`tools` is empty, so the rule would hold of every run"),
        ("trajectory(['@writes'])", "each entry of `tools` is one name or pattern, not a group like `@writes`"),
        ("count('r', equals=1, at_most=2)", "`equals` cannot stand beside `at_most` or `at_least`"),
        ("cost_under(-1)", "`max_cost` cannot be negative"),
    ] {
        assert_eq!(refusal(statement), message);
    }
}

#[test]
fn deep_nesting_is_refused_and_a_cut_statement_never_panics() {
    for opening in ["[", "(", "{a:", "related("] {
        assert_eq!(Statement::parse(&format!("cost_under({}", opening.repeat(100_000))).unwrap_err().code, "limit");
    }
    let whole = r#"sum('é', "\u00e9\u{e9}", {atMost: related('o', 'n', on='id'), where: {n: [(-1.5e3,)]}})"#;
    for (end, _) in whole.char_indices() {
        let error = Statement::parse(whole.get(..end).unwrap()).unwrap_err();
        assert!(error.span.end <= end, "{error:?}");
    }
}

#[test]
fn each_rules_example_compiles_to_that_rule() {
    for kind in RULES {
        let sections =
            if kind.name == "tool_args_valid" { format!("tools: {}", crate::oracle::catalogue()) } else { "{}".into() };
        assert_eq!(compile(&sections, kind.example).rules()[0].statement.kind().name, kind.name);
    }
}
