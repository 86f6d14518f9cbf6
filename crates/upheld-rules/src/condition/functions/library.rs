//! Calls into the `cel` crate, for functions whose operands it can hold exactly.

use std::sync::{Arc, LazyLock};

use cel::common::ast::{CallExpr, Expr};
use cel::{Context, Env, ExecutionError, IdedExpr, extensions};
use upheld_model::Value;
use upheld_model::text::safe;

use super::Style;
use crate::condition::meter::{Fault, Meter, Outcome, refuse};
use crate::condition::term::Term;

/// About what one call costs, beside a plain step.
const CALL_STEPS: usize = 32;

/// Built on first use, which most contracts never make.
static ENVIRONMENT: LazyLock<Option<Arc<Env>>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    environment.add_extension(extensions::strings).ok()?;
    environment.add_extension(extensions::math).ok()?;
    Some(Arc::new(environment))
});

pub(super) fn call<'a>(meter: &mut Meter, name: &str, style: Style, operands: &[Term]) -> Outcome<Term<'a>> {
    meter.spend(CALL_STEPS)?;
    let Some(environment) = ENVIRONMENT.clone() else { return refuse("the function library did not load") };
    let mut context = Context::with_env(environment);
    let mut args = Vec::new();
    for (variable, operand) in ["a", "b", "c", "d"].into_iter().zip(operands) {
        context.add_variable_from_value(variable, exported(meter, operand)?);
        args.push(IdedExpr { id: 0, expr: Expr::Ident(variable.into()) });
    }
    let target = (style == Style::Method && !args.is_empty()).then(|| Box::new(args.remove(0)));
    match context.resolve(&IdedExpr { id: 0, expr: Expr::Call(CallExpr { func_name: name.into(), target, args }) }) {
        Ok(result) => imported(&result),
        Err(ExecutionError::FunctionError { message, .. }) => refuse(safe(&message)),
        Err(_) => Err(Fault::Types),
    }
}

fn exported(meter: &mut Meter, term: &Term) -> Outcome<cel::Value> {
    Ok(match term {
        Term::Data(Value::Bool(flag)) => cel::Value::Bool(*flag),
        Term::Data(Value::Number(number)) => match number.as_i64() {
            Some(whole) => cel::Value::Int(whole),
            None => return refuse(format!("{term} is not a whole number of at most 64 bits")),
        },
        Term::Time(time) => cel::Value::Timestamp(time.fixed_offset()),
        Term::Duration(duration) => cel::Value::Duration(*duration),
        _ => cel::Value::String(Arc::new(term.exact_text(meter)?.to_string())),
    })
}

fn imported<'a>(value: &cel::Value) -> Outcome<Term<'a>> {
    Ok(match value {
        cel::Value::Bool(flag) => (*flag).into(),
        cel::Value::Int(whole) => (*whole).into(),
        cel::Value::String(text) => text.as_str().into(),
        cel::Value::Timestamp(time) => Term::Time(time.to_utc()),
        cel::Value::Duration(duration) => Term::Duration(*duration),
        cel::Value::List(items) => items.iter().map(imported).collect::<Outcome<Vec<_>>>()?.into(),
        _ => return Err(Fault::Types),
    })
}
