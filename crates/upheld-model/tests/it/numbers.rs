use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proptest::prelude::*;
use upheld_model::{Number, NumberError, limits};

fn number(text: &str) -> Number {
    text.parse().unwrap()
}

#[test]
fn spellings_of_one_number_are_equal_and_hash_alike() {
    let hash = |text| BuildHasherDefault::<DefaultHasher>::new().hash_one(number(text));
    let pairs = [
        ("7", "7.0"),
        ("700", "7E+2"),
        ("0", "-0.0e5"),
        ("0.50", "5e-1"),
        ("-9223372036854775808", "-9223372036854775808.0"),
        ("100000000000000000000", "1e20"),
    ];
    for (one, other) in pairs {
        assert_eq!((number(one), hash(one)), (number(other), hash(other)));
    }
}

#[test]
fn nothing_rounds_or_overflows() {
    assert_eq!(&number("0.1") + &number("0.2"), number("0.3"));
    assert!(number("9007199254740993") > number("9007199254740992.0"));
    assert_eq!((&Number::from(i64::MAX) + &number("1")).as_u64(), Some(1 << 63));
    assert_eq!(-&Number::from(i64::MIN), number("9223372036854775808"));
    assert_eq!((Number::from_f64(0.1), Number::from_f64(f64::NAN)), (Some(number("0.1")), None));
    assert_eq!((number("1.5").as_u64(), number("-1").as_u64()), (None, None));
}

#[test]
fn refusals_name_their_cause() {
    for text in ["", "-", ".", "1e", "1_000", "1,5", " 1", "0x10", "NaN", "1.2.3", "--1", "١"] {
        assert_eq!(text.parse::<Number>(), Err(NumberError::Malformed), "{text}");
    }
    assert_eq!("7".repeat(limits::DIGITS + 1).parse::<Number>(), Err(NumberError::Digits));
    for text in ["1e401", "1e-401", "1e99999999999999999999"] {
        assert_eq!(text.parse::<Number>(), Err(NumberError::Exponent), "{text}");
    }
    assert!(number(&"7".repeat(limits::DIGITS)) > number("1e400"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn arithmetic_agrees_with_scaled_integers(left: i64, right: i64, scale in 0..4u32) {
        let scaled = |units: i128, scale: u32| number(&format!("{units}e-{scale}"));
        let (left, right) = (i128::from(left), i128::from(right));
        let (one, other) = (scaled(left, scale), scaled(right, scale));
        prop_assert_eq!(&one + &other, scaled(left + right, scale));
        prop_assert_eq!(&one - &other, scaled(left - right, scale));
        prop_assert_eq!(&one * &other, scaled(left * right, 2 * scale));
        prop_assert_eq!(one.cmp(&other), left.cmp(&right));
    }

    #[test]
    fn a_number_reads_back_as_it_prints(units: i64, exponent in -300..300) {
        let original = number(&format!("{units}e{exponent}"));
        prop_assert_eq!(number(&original.to_string()), original);
    }
}
