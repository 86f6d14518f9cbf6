//! Functions on lists, and on lists as sets.

use upheld_model::Number;

use super::{Body, Function, Style, library};
use crate::condition::arithmetic::add;
use crate::condition::compare::{Set, any_is, sorted};
use crate::condition::meter::{Fault, Meter, Outcome, refuse};
use crate::condition::term::Term;

pub(super) static FUNCTIONS: &[Function] = &[
    Function { style: Style::Either, ..Function::global("size", Body::One(size)) },
    Function::method("sum", Body::One(sum)),
    Function::method("distinct", Body::One(distinct)),
    Function::method("flatten", Body::Many(flatten)).taking(1, 2),
    Function::method("reverse", Body::One(reverse)),
    Function::method("slice", Body::Many(slice)).taking(3, 3),
    Function::method("sort", Body::One(sort)),
    Function::global("lists.range", Body::One(range)),
    Function::global("sets.contains", Body::Two(|meter, all, some| Ok(includes(meter, all, some)?.into()))).boolean(),
    Function::global("sets.equivalent", Body::Two(equivalent)).boolean(),
    Function::global("sets.intersects", Body::Two(|meter, left, right| Ok(has_any(true, meter, left, right)?.into())))
        .boolean(),
];

fn size<'a>(meter: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    Ok(match term {
        Term::Records(records) => records.len()?,
        _ if term.as_text().is_some() => term.exact_text(meter)?.chars().count(),
        _ => term.entries(meter)?.len(),
    }
    .into())
}

fn sum<'a>(meter: &mut Meter, list: &Term<'a>) -> Outcome<Term<'a>> {
    let mut total = None;
    for item in list.items(meter)?.values() {
        item.expect_exact(meter)?;
        total = Some(match (item.type_name(), total) {
            ("number" | "duration", Some(total)) => add(meter, &total, &item)?,
            ("number" | "duration", None) => item,
            _ => return refuse(format!("{item} is not a number")),
        });
    }
    Ok(total.unwrap_or_else(|| Number::ZERO.into()))
}

fn distinct<'a>(meter: &mut Meter, list: &Term<'a>) -> Outcome<Term<'a>> {
    let mut set = Set::default();
    list.items(meter)?.values().try_for_each(|item| set.insert(meter, item).map(drop))?;
    Ok(set.into_list())
}

fn flatten<'a>(meter: &mut Meter, operands: &[Term<'a>]) -> Outcome<Term<'a>> {
    fn splice<'a>(meter: &mut Meter, list: &Term<'a>, depth: usize, flat: &mut Vec<Term<'a>>) -> Outcome<()> {
        for item in list.items(meter)?.values() {
            match depth.checked_sub(1).filter(|_| item.is_list()) {
                Some(depth) => splice(meter, &item, depth, flat)?,
                None => flat.push(item),
            }
        }
        Ok(())
    }
    let (list, depth) = operands.split_first().ok_or(Fault::Types)?;
    let mut flat = Vec::new();
    splice(meter, list, depth.first().map_or(Ok(1), Term::count)?, &mut flat)?;
    Ok(flat.into())
}

fn reverse<'a>(meter: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    if term.as_text().is_some() {
        return library::call(meter, "reverse", Style::Method, std::slice::from_ref(term));
    }
    let mut items: Vec<_> = term.items(meter)?.values().collect();
    items.reverse();
    Ok(items.into())
}

fn slice<'a>(meter: &mut Meter, operands: &[Term<'a>]) -> Outcome<Term<'a>> {
    let [list, start, end] = operands else { return Err(Fault::Types) };
    let (items, start, end) = (list.items(meter)?, start.count()?, end.count()?);
    if start > end || end > items.len() {
        return refuse(format!("a list of {} has no slice from {start} to {end}", items.len()));
    }
    Ok(items.values().take(end).skip(start).collect::<Vec<_>>().into())
}

fn sort<'a>(meter: &mut Meter, list: &Term<'a>) -> Outcome<Term<'a>> {
    let keyed = list.items(meter)?.values().map(|item| (item.clone(), item)).collect();
    sorted(meter, keyed)
}

fn range<'a>(meter: &mut Meter, end: &Term<'a>) -> Outcome<Term<'a>> {
    let end = end.count()?;
    meter.spend(end)?;
    Ok(Term::List((0..end).map(Term::from).collect()))
}

/// Whether any of `items` is in `set`, or with `is_inside` false, outside it.
fn has_any(is_inside: bool, meter: &mut Meter, set: &Term, items: &Term) -> Outcome<bool> {
    let (set, items) = (Set::of(meter, set)?, items.items(meter)?);
    any_is(is_inside, meter, items.values(), |meter, item| set.contains(meter, &item))
}

fn includes(meter: &mut Meter, all: &Term, some: &Term) -> Outcome<bool> {
    Ok(!has_any(false, meter, all, some)?)
}

fn equivalent<'a>(meter: &mut Meter, left: &Term<'a>, right: &Term<'a>) -> Outcome<Term<'a>> {
    let differs =
        any_is(false, meter, [(left, right), (right, left)], |meter, (all, some)| includes(meter, all, some))?;
    Ok((!differs).into())
}
