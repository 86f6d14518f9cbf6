use upheld_model::limits;

use super::*;

#[test]
fn a_problem_is_placed_and_explained() {
    for (text, underlined, words) in [
        ("'é' == arg.x", "arg", "unknown name `arg` did you mean `args`?"),
        ("args.a == True", "True", "did you mean `true`?"),
        ("user.startswith('a')", "startswith", "did you mean `startsWith`?"),
        ("len(user) > 1", "len", "did you mean `size`?"),
        ("math.gretest(1, 2) > 1", "gretest", "did you mean `math.greatest`?"),
        ("turn.txt == ''", "txt", "did you mean `text`?"),
        ("size(turn) == 1", "turn", "`turn.calls`"),
        ("[1].all(x, true) && x", "x", "unknown name `x`"),
        ("args.a = 1", "=", "`==`"),
        ("args.a and args.b", "and", "`&&`"),
        ("args.a not in [1]", "not", "`!`"),
        ("args.a ==", "==", "ends too soon"),
        ("(args.a == 1", "(", "not closed"),
        ("args.a == 1)", ")", "unexpected `)`"),
        ("user == 'a", "'a", "not closed"),
        ("user == “a”", "“", "unexpected"),
        (r#"user.matches("\d")"#, r#""\d""#, "raw string"),
        ("user.matches('(a')", "'(a'", "unclosed group"),
        ("args.a < 24h", "24h", "not a number"),
        ("args.a < 1e999", "1e999", "the limit"),
        ("", "", "empty"),
        ("(args.a + 1) * 2", "(args.a + 1) * 2", "not true or false"),
        ("-(args.a)", "-(args.a)", "not true or false"),
        ("true && size(args['x'])", "size(args['x'])", "not true or false"),
        ("args.a ? true : -1", "-1", "not true or false"),
        ("args.l.filter(x, x)", "args.l.filter(x, x)", "not true or false"),
        ("args.l.all(x)", "all", "list.all(item, test)"),
        ("args.l.all(x, x, true)", "x", "both"),
        ("has(args)", "has", "has(args.field)"),
        ("under(user)", "under", "needs 2 arguments"),
        ("sum([1]) == 1", "sum", "called on a value"),
        ("type(args.a) == int", "int", "`number`"),
        ("now > timestamp('2024-05-15')", "timestamp('2024-05-15')", "with a zone"),
        ("now - now < duration('1h30')", "duration('1h30')", "not a duration"),
        ("now - now < duration('5months')", "duration('5months')", "not a duration"),
        ("now - now < duration('1h 30m')", "duration('1h 30m')", "not a duration"),
        ("now - now < duration('2d')", "duration('2d')", "not a duration"),
    ] {
        let problem = refused(text);
        let said = format!("{} {}", problem.message, problem.help.unwrap_or_default());
        assert!(said.contains(words), "{text}: {said}");
        assert_eq!(text.get(problem.span), Some(underlined), "{text}");
    }
}

#[test]
fn every_way_to_nest_is_bounded() {
    for (before, middle, after) in [
        ("(", "true", ")"),
        ("!(", "true", ")"),
        ("[", "true", "][0]"),
        ("{1: ", "true", "}[1]"),
        ("dyn(", "true", ")"),
        ("1 + ", "1 > 0", ""),
        ("(", "true", " == true == true)"),
        ("false && true ? false : ", "true", ""),
        ("", "args", ".a"),
        ("", "args", "[0]"),
        ("", "args", ".l.all(x, x)"),
        ("[1].all(x, ", "true", ")"),
        ("cel.bind(limit, [[[[[[[[limit]]]]]]]], ", "limit == limit", ")"),
        ("(true && (false || ", "true", "))"),
    ] {
        let nested = |depth: usize| format!("{}{middle}{}", before.repeat(depth), after.repeat(depth));
        assert_eq!(refused(&nested(1000)).code, "limit", "{}", nested(2));
        let deepest = (10..).map_while(|depth| Condition::compile(&nested(depth), &NAMES).ok()).last().unwrap();
        assert_ne!(deepest.evaluate(&Example::new()), Ok(false));
        deepest.explain(&Example::new());
    }
    assert_eq!(answer(&["args.a == 1"; 2000].join(" && ")), Ok(true));
    assert_eq!(answer(&format!("args.a in [{}1]", "-2, ".repeat(5000))), Ok(true));
    assert_eq!(refused(&" ".repeat(limits::CONDITION_BYTES + 1)).code, "limit");
}

#[test]
fn it_knows_what_it_reads() {
    let condition = compiled("args.l.all(user, user == tool) && turn.text == '' && 'a' in orders && identified[0]");
    for (name, is_read) in [("args", true), ("user", false), ("turn", true), ("turn.text", true), ("turn.calls", false)]
    {
        assert_eq!(condition.reads(name), is_read, "{name}");
    }
    assert!(!condition.walks("orders") && !condition.walks("identified"));
    for text in ["size(orders) > 0", "orders.all(k, true)", "orders in [1]", "orders[size(orders)]"] {
        assert!(compiled(text).walks("orders"), "{text}");
    }
}

#[test]
fn field_chains_are_listed_with_their_spans() {
    let text = r#"args["a"].b == orders[args.id].x && has(args.c.d) && args.l[0].e && args.l.all(args, args.no)"#;
    let paths = compiled(text).paths_under("args");
    let paths: Vec<_> = paths.into_iter().map(|(path, span)| (path.join("."), text.get(span).unwrap())).collect();
    let expected =
        [("a.b", r#"args["a"].b"#), ("id", "args.id"), ("c.d", "has(args.c.d)"), ("l", "args.l"), ("l", "args.l")];
    assert_eq!(paths, expected.map(|(path, written)| (path.to_owned(), written)));
}

#[test]
fn a_variable_may_share_the_name_of_a_namespace_or_a_type() {
    let condition = Condition::compile("lists.size() == lists.range(2)[1] && list == 1", &["lists", "list"]).unwrap();
    assert!(condition.reads("lists") && condition.reads("list"));
}

#[test]
fn a_condition_can_be_shared_between_threads() {
    let condition = compiled("user.matches(tool + '|Yes')");
    let answer = std::thread::scope(|threads| threads.spawn(|| condition.evaluate(&Example::new())).join().unwrap());
    assert_eq!(answer, Ok(true));
}
