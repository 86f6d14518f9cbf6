//! Functions on strings.

use upheld_model::Text;

use super::{Body, Function, Style, library};
use crate::condition::folder::is_under;
use crate::condition::meter::{Fault, Meter, Outcome};
use crate::condition::term::Term;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::method("contains", Body::Two(contains)).boolean(),
    Function::method("startsWith", Body::Two(starts_with)).boolean(),
    Function::method("endsWith", Body::Two(ends_with)).boolean(),
    Function::global("under", Body::Two(under)).boolean(),
    // These three are common, and keep a lost character as it is.
    Function::method("trim", Body::One(|meter, text| Ok(paid_text(meter, text)?.trim().into()))),
    Function::method("lowerAscii", Body::One(|meter, text| Ok(paid_text(meter, text)?.to_ascii_lowercase().into()))),
    Function::method("upperAscii", Body::One(|meter, text| Ok(paid_text(meter, text)?.to_ascii_uppercase().into()))),
    Function::method("charAt", Body::Library).taking(2, 2),
    Function::method("substring", Body::Library).taking(2, 3),
    Function::global("strings.quote", Body::Library),
    Function::method("indexOf", Body::Many(|meter, operands| search(meter, "indexOf", operands))).taking(2, 3),
    Function::method("lastIndexOf", Body::Many(|meter, operands| search(meter, "lastIndexOf", operands))).taking(2, 3),
    Function::method("replace", Body::Many(|meter, operands| cut(meter, "replace", operands))).taking(3, 4),
    Function::method("split", Body::Many(|meter, operands| cut(meter, "split", operands))).taking(2, 3),
    Function::method("join", Body::Many(join)).taking(1, 2),
];

fn paid_text<'t>(meter: &mut Meter, term: &'t Term) -> Outcome<&'t str> {
    let text = term.as_text().ok_or(Fault::Types)?;
    meter.spend_bytes(text.len())?;
    Ok(text)
}

fn contains<'a>(meter: &mut Meter, text: &Term<'a>, part: &Term<'a>) -> Outcome<Term<'a>> {
    let is_found = paid_text(meter, text)?.contains(part.exact_text(meter)?.as_str());
    if !is_found {
        text.expect_exact(meter)?;
    }
    Ok(is_found.into())
}

/// Compares from one end. A lost character matters only if the comparison reaches it.
fn begins<'a>(
    meter: &mut Meter,
    term: &Term,
    mut text: impl Iterator<Item = char>,
    part: impl Iterator<Item = char>,
) -> Outcome<Term<'a>> {
    for wanted in part {
        match text.next() {
            Some(found) if found == wanted => {}
            Some(char::REPLACEMENT_CHARACTER) => return term.expect_exact(meter).map(|()| false.into()),
            _ => return Ok(false.into()),
        }
    }
    Ok(true.into())
}

fn starts_with<'a>(meter: &mut Meter, text: &Term<'a>, part: &Term<'a>) -> Outcome<Term<'a>> {
    let part = part.exact_text(meter)?;
    begins(meter, text, text.as_text().ok_or(Fault::Types)?.chars(), part.chars())
}

fn ends_with<'a>(meter: &mut Meter, text: &Term<'a>, part: &Term<'a>) -> Outcome<Term<'a>> {
    let part = part.exact_text(meter)?;
    begins(meter, text, text.as_text().ok_or(Fault::Types)?.chars().rev(), part.chars().rev())
}

fn under<'a>(meter: &mut Meter, path: &Term<'a>, folder: &Term<'a>) -> Outcome<Term<'a>> {
    let (path, folder) = (path.exact_text(meter)?, folder.exact_text(meter)?);
    meter.spend(path.len() + folder.len())?;
    is_under(path, folder, meter.scope.and_then(|scope| scope.folder())).map(Term::from).map_err(Fault::Reason)
}

fn text_at<'t>(operands: &'t [Term], position: usize) -> &'t str {
    operands.get(position).and_then(Term::as_text).map_or("", Text::as_str)
}

/// The library tries the part at every position.
fn search<'a>(meter: &mut Meter, name: &str, operands: &[Term<'a>]) -> Outcome<Term<'a>> {
    meter.spend_bytes(text_at(operands, 0).len().saturating_mul(text_at(operands, 1).len().div_ceil(4)))?;
    library::call(meter, name, Style::Method, operands)
}

/// Pays for every piece, and for what is put between them, before any is made.
fn cut<'a>(meter: &mut Meter, name: &str, operands: &[Term<'a>]) -> Outcome<Term<'a>> {
    const BYTES_PER_PIECE: usize = 128;
    let pieces = text_at(operands, 0).matches(text_at(operands, 1)).count();
    meter.spend_bytes(pieces.saturating_mul(if name == "split" {
        BYTES_PER_PIECE
    } else {
        text_at(operands, 2).len()
    }))?;
    library::call(meter, name, Style::Method, operands)
}

fn join<'a>(meter: &mut Meter, operands: &[Term<'a>]) -> Outcome<Term<'a>> {
    let (list, separator) = operands.split_first().ok_or(Fault::Types)?;
    let mut joined = String::new();
    for (position, item) in list.items(meter)?.values().enumerate() {
        for part in separator.iter().filter(|_| position > 0).chain([&item]) {
            joined.push_str(paid_text(meter, part)?);
        }
    }
    Ok(joined.into())
}
