use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use upheld_model::text::is_unprintable;

use super::*;
use crate::condition::functions::{Style, named};

const PIECES: &str = r#"args . a orders ( ) [ ] { } , : ? ! - + / == < && || in 1 1.5 .5e 0x 'a' r" " ' ''' \ // é
    all map has x cel.bind true b'a' `"#;

const OPERANDS: &str = r#"0 -1 2 0.5 1/3 9223372036854775807 -9223372036854775808 1e400 '' 'é' 'UTC' '-23:59' null true
    [] [1,'a'] [[2],1] ['b','a'] {} args args.nan args.lost args.escape orders identified now duration('-1h') number
    timestamp('0001-01-01T00:00:00Z') timestamp('9999-12-31T23:59:59Z')"#;

fn words(text: &'static str) -> impl Strategy<Value = &'static str> {
    select(text.split_whitespace().collect::<Vec<_>>())
}

fn is_answered_or_refused(text: &str) -> Result<(), TestCaseError> {
    let said = match Condition::compile(text, &NAMES) {
        Ok(condition) => {
            let scope = Example::new();
            condition.explain(&scope) + &condition.evaluate(&scope).err().map(|failure| failure.why).unwrap_or_default()
        }
        Err(problem) => {
            prop_assert!(text.get(problem.span).is_some());
            problem.message
        }
    };
    prop_assert!(!said.contains(is_unprintable), "{said:?}");
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1042),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_answered_or_refused(pieces in vec((words(PIECES), select(vec!["", " ", "\n"])), 0..9)) {
        is_answered_or_refused(&pieces.into_iter().flat_map(<[&str; 2]>::from).collect::<String>())?;
    }

    #[test]
    fn any_function_takes_any_operands(function in select(named().collect::<Vec<_>>()), operands in vec(words(OPERANDS), 4), extra in 0..3usize) {
        let operands = &operands[..(function.operands.0 + extra).min(function.operands.1).min(4)];
        let call = match function.style {
            Style::Method => format!("({}).{}({})", operands[0], function.name, operands[1..].join(", ")),
            _ => format!("{}({})", function.name, operands.join(", ")),
        };
        is_answered_or_refused(&format!("{call} == 1"))?;
    }

    #[test]
    fn arithmetic_undoes_itself(a in (any::<i64>(), -30..30), b in (1..50, -30..30)) {
        let (a, b) = (format!("{}e{}", a.0, a.1), format!("{}e{}", b.0, b.1));
        let text = format!("{a} / {b} * {b} == {a} && {a} + {b} - {b} == {a} && int({a} / {b}) * {b} + {a} % {b} == {a}");
        prop_assert_eq!(answer(&text), Ok(true), "{}", text);
    }
}
