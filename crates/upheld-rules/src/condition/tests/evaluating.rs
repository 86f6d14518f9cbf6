use super::*;

/// One condition a line.
fn all_hold(conditions: &str) {
    for text in conditions.trim().lines() {
        assert_eq!(answer(text), Ok(true), "{text}");
        assert_eq!(answer(&format!("!({text})")), Ok(false), "{text}");
    }
}

#[test]
fn numbers_are_exact() {
    all_hold(
        r#"
        0.1 + 0.2 <= 0.3 && 0.1 + 0.2 == 0.3 && 0.30000000000000000001 > 0.3
        args.price * 2 == 99 && 50 * size(args.passengers) == 150 && args.a - args.b < 0
        7 == 7.0 && 7u == 7 && 0x1F == 31 && 1e3 == 1000 && .5 == 5e-1 && -0 == 0 && 1-1 == 0
        args.id == 9007199254740993 && args.id != 9007199254740992 && double(args.id) == args.id
        9223372036854775807 + 1 == 9223372036854775808 && -9223372036854775808 / -1 > 0
        args.b in [1, 2.0] && !(3 in [1, 2.0]) && [5, 6][1.0] == 6 && {1: 'a'}[1.0] == 'a' && args.by[7.0] == 'seven'
        7 / 2 == 3.5 && 1 / 3 * 3 == 1 && 1 / 3 > 0.33333333333333333333333333333333 && 1 / 3 + 1 / 6 == 0.5
        2 / 6 in [1 / 3] && 1 / 3 != 0.3 && -(1 / 3) < 0 && [1 / 3, 2 / 3].sum() == 1
        7 % 2 == 1 && -7 % 2 == -1 && 5.5 % 2 == 1.5 && args.price % 0.01 == 0
        int(7 / 2) == 3 && int(-3.9) == -3 && int('12') == 12 && double('0.1') == 0.1 && uint(1.5) == 1
        string(49.50) == '49.5' && string(args.id) == '9007199254740993' && string(true) == 'true' && bool('true')
        math.round(2.5) == 3 && math.round(-2.5) == -3 && math.floor(-0.5) == -1 && math.ceil(1 / 3) == 1
        math.abs(-1.5) == 1.5 && math.sign(-0.1) == -1 && math.trunc(-1.5) == -1 && math.sqrt(2.25) == 1.5
        math.greatest(1, 2.5, 2) == 2.5 && math.least([3, 1 / 3]) == 1 / 3 && math.bitAnd(6, 3.0) == 2
        orders['#W1'].items.map(i, i.cost).sum() == 0.3 && [].sum() == 0
        type(args.price) == number && type(args.none) == null_type && type(orders) == map && '7' != 7
        "#,
    );
}

#[test]
fn strings_lists_and_times_follow_cel() {
    all_hold(
        r#"
        size('héé') == 3 && 'héé'.charAt(1) == 'é' && 'abcb'.indexOf('b', 2) == 3 && 'abcb'.lastIndexOf('b') == 3
        'a,b'.split(',') == ['a', 'b'] && ['a', 'b'].join('-') == 'a-b' && 'aa'.replace('a', 'b', 1) == 'ba'
        'Ab'.lowerAscii() + 'c'.upperAscii() == 'abC' && 'abc'.substring(1) == 'bc' && 'ab'.reverse() == 'ba'
        strings.quote('a') == '"a"' && """a"b""" == 'a"b' && r'\n' == '\\n' && 'a//b'.endsWith('/b') && 'a' < 'b'
        user.matches(r"(?i)\byes\b") && matches(tool, '^' + 'cancel') && turn.text.trim() == '' && turn.calls == 1
        [3, 1, 2.5].sort() == [1, 2.5, 3] && [1, 1.0, 2].distinct() == [1, 2] && [[1], [[2]]].flatten() == [1, [2]]
        [1, 2, 3].slice(1, 3).reverse() == [3, 2] && lists.range(2) + [5] == [0, 1, 5] && [1, 2].sortBy(x, -x) == [2, 1]
        sets.equivalent([[1, 'a'], [2]], [[2.0], [1, 'a'], [2]]) && !sets.equivalent([1], [1, 2])
        sets.contains([1, 1 / 3], [2 / 6]) && !sets.intersects([1], [2]) && sets.intersects(identified, ['u2'])
        [1, 2].exists_one(x, x > 1) && ![2, 2].existsOne(i, x, x > 1) && [1, 2, 3].map(x, x > 1, x * 2) == [4, 6]
        most.map(k, k) == ['card', 'gift'] && most.all(k, v, most[k] == v) && most.filter(k, k != 'card') == ['gift']
        most.transformMap(k, v, v > 1, v * 2) == {'gift': 6} && most == {'gift': 3.0, 'card': 1}
        [7].transformList(i, v, i + v) == [7] && most.transformMapEntry(k, v, {v: k}) == {3: 'gift', 1: 'card'}
        {7: 'seven'} != args.by && args.by != {7: 'seven'}
        cel.bind(x, 1, cel.bind(y, x + 1, [10].all(x, x + y == 12) && x == 1))
        has(args.none) && !has(args.other) && 'a' in args && args.none == null && has(args['order_id'])
        orders[args.order_id].status == (tool.contains('pending') ? 'processed' : 'delivered')
        '#W2' in orders && !('#W3' in orders) && size(orders) == 2 && identified[1] == 'u2' && 'u1' in identified
        orders.exists(id, order, order.status == 'pending' && id == '#W2') && identified == ['u1', 'u2']
        now == timestamp('2024-05-15T17:00:00+02:00') && now - timestamp('2024-05-14T15:00:00Z') <= duration('24h')
        now.getHours() == 15 && now.getHours('America/New_York') == 11 && now.getMonth() == 4 && timestamp(int(now)) == now
        string(now + duration('1m30.5s')) == '2024-05-15T15:01:30.500Z' && string(-duration('1.5s')) == '-1.5s'
        under('src/a.rs', 'src') && !under('/etc/passwd', '.')
        "#,
    );
    assert_eq!(answer("// why (\"é\r\nargs.a == 1 // and 2\n"), Ok(true));
}

#[test]
fn a_decided_answer_absorbs_failures() {
    all_hold(
        r#"
        (args.other || true) && (true || hidden) && !(hidden && false) && !(1 / 0 > 0 && false)
        args.passengers.reverse().exists(p, p.age < 10) && !args.passengers.reverse().all(p, p.age > 10)
        true ? true : hidden
        1 in [args.nan, 1] && [args.nan, 1] != [args.nan, 2] && size([args.huge]) == 1 && !math.isFinite(args.nan)
        args.lost.startsWith('Error') && !args.lost.startsWith('Fine') && args.lost.contains('closed')
        args.lost.matches('^Error') && args.lost != null && has(args.lost)
        "#,
    );
}

#[test]
fn what_is_missing_is_named_in_full() {
    for (text, why) in [
        ("args.total > 1", r#"args has no field "total""#),
        ("orders['#W' + '3'].status == ''", r##"orders has no record "#W3""##),
        ("orders[args.order_id].user == ''", r##"orders["#W1"] has no field "user""##),
        ("identified[2] == ''", "identified has no record 2"),
        ("args.passengers[3].age > 0", "args.passengers has no item 3"),
        ("args.passengers.all(p, p.age > 0)", r#"args.passengers[2] has no field "age""#),
        ("cel.bind(o, orders['#W2'], o.items == [])", r##"orders["#W2"] has no field "items""##),
        ("user.status == 1", r#"user is a string, so it has no field "status""#),
        ("has(args.none.x)", r#"args.none is null, so it has no field "x""#),
        ("identified.x == 1", r#"identified is a list, so it has no field "x""#),
    ] {
        assert_eq!(answer(text), Err(Failure { why: why.into(), is_missing_field: true }), "{text}");
    }
}

#[test]
fn other_failures_say_why() {
    for (text, why) in [
        ("hidden == 1", "hidden was not recorded"),
        ("args.other || hidden", "hidden was not recorded"),
        ("hidden || args.other", "hidden was not recorded"),
        ("'#W9' in orders", "a result was cut short"),
        ("args.amount", "args.amount is 120, not true or false"),
        (
            "args.order_id <= limit",
            r##"cannot evaluate `args.order_id <= limit` on a string ("#W1") and a number (100)"##,
        ),
        ("args.a / (args.a - 1) > 0", "cannot evaluate `args.a / (args.a - 1)`: division by zero"),
        ("string(1 / 3) == ''", "cannot evaluate `string(1 / 3)`: 1/3 has no exact decimal form"),
    ] {
        assert_eq!(answer(text), Err(Failure { why: why.into(), is_missing_field: false }), "{text}");
    }
    let unanswerable = r#"
        args.nan == 1; args.nan != args.nan; args.nan < 1; args.huge > 1; args.nan + 1 > 0; args.nan in [1]
        [args.nan].sum() == 0; [args.nan] == [args.nan]; args == args; sets.contains([args.nan], [args.nan])
        args.lost == args.lost; args.lost != 'a'; args.lost < 'z'; args.lost in orders; args.lost.contains('café')
        args.lost.startsWith('Error: café'); args.lost.matches('café'); args.lost.trim() == ''; size(args.lost) > 0
        1e400 * 10 > 0; 1e-400 / 10 > 0; math.sqrt(2) > 1; math.sqrt(-4) > 1; int('1.5') == 1; uint(-1) == 1
        [1][0.5] == 1; [1][-1] == 1; {1: 1, 1.0: 2} == {}; [1, 'a'].sort() == []; ['a'].sum() == 0; 'a' in 'abc'
        user.all(c, true); user.matches('(' + ''); user.substring(9223372036854775807) == ''; now.getHours('+99:99') > 0
        now + duration('2000000h') + duration('2000000h') > timestamp(9223372036854775807 - args.a)"#;
    for text in unanswerable.trim().split([';', '\n']) {
        assert!(answer(text).is_err_and(|failure| !failure.is_missing_field), "{text}: {:?}", answer(text));
    }
}

#[test]
fn work_and_growth_are_bounded() {
    let doubled =
        |step: &str, test: &str| format!("{}{test}{}", format!("cel.bind(user, {step}, ").repeat(40), ")".repeat(40));
    for text in [
        "lists.range(1e12) == [] || true".to_owned(),
        "cel.bind(s, lists.range(1e4).map(i, 'aaaaaaaa').join(), s.replace('a', s) == '')".to_owned(),
        "cel.bind(s, lists.range(1e4).map(i, 'aaaaaaaa').join(), lists.range(1e4).all(i, s + s != ''))".to_owned(),
        "lists.range(1000).all(i, !user.matches('x' + string(i)))".to_owned(),
        doubled("user + user", "user == ''"),
    ] {
        assert!(answer(&text).unwrap_err().why.ends_with("steps, the limit"), "{text}");
    }
    for start in ["1.1", "1 / 3"] {
        let squared = format!("cel.bind(user, {start}, {})", doubled("user * user", "user > 0"));
        assert!(answer(&squared).unwrap_err().why.ends_with("the limit"), "{start}");
    }
    assert!(compiled(&doubled("[user, user]", "user == 1")).explain(&Example::new()).len() < 1000);
    assert_eq!(answer("sets.equivalent(lists.range(20000), lists.range(20000).reverse())"), Ok(true));
}

#[test]
fn an_explanation_shows_what_was_read() {
    for (text, explanation) in [
        ("orders[args.order_id].status == 'pending'", r##"orders["#W1"].status is "processed""##),
        ("args.amount <= limit && args.a == 1", "args.amount is 120, limit is 100"),
        ("args.a == 2 || args.a == 3", "args.a is 1"),
        ("size(args.passengers) <= 2", "size(args.passengers) is 3"),
        ("args.passengers.all(p, p.age >= 18)", "args.passengers[1].age is 7"),
        ("most.all(kind, count, count < 2)", "most.gift is 3"),
        ("cel.bind(o, orders['#W2'], o.status == '')", r##"orders["#W2"].status is "pending""##),
        ("orders['#W1'].items.map(i,\n  i.cost).sum() > 1", "orders['#W1'].items.map(i, i.cost).sum() is 0.3"),
        ("tool in orders", r#"tool is "cancel_pending_order", "cancel_pending_order" is not in orders"#),
        ("has(args.reason)", "args.reason is absent"),
        ("now < now", "now is 2024-05-15T15:00:00Z"),
        ("args.escape == ''", r#"args.escape is "\u001b[2J""#),
        (
            "lists.range(99).exists(i, i < 0)",
            "i is 0, i is 1, i is 2, i is 3, i is 4, i is 5, i is 6, i is 7, and more",
        ),
        ("1 > 2", ""),
    ] {
        assert_eq!(compiled(text).explain(&Example::new()), explanation, "{text}");
    }
}
