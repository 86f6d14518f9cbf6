//! From syntax to a checked tree: names and functions are resolved, and literals are read once.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};
use upheld_model::text::{counted, nearest, safe};
use upheld_model::{Diagnostic, Number, NumberError, Span, Value};

use super::functions::{self, Function, Style};
use super::meter::{Fault, Meter};
use super::pattern::Pattern;
use super::syntax::{self, Kind, Token, malformed};
use super::term::{TYPES, Term};
use super::tree::{Loop, Node, Op};

const NAMESPACES: [&str; 5] = ["cel", "lists", "math", "sets", "strings"];
const TURN_FIELDS: [&str; 2] = ["calls", "text"];

/// Each macro that loops, and the arguments that it may take.
const LOOPS: [(&str, Loop, &[&str]); 10] = [
    ("all", Loop::All, &["item, test", "key, value, test"]),
    ("exists", Loop::Exists, &["item, test", "key, value, test"]),
    ("exists_one", Loop::ExistsOne, &["item, test", "key, value, test"]),
    ("existsOne", Loop::ExistsOne, &["item, test", "key, value, test"]),
    ("filter", Loop::Filter, &["item, test"]),
    ("map", Loop::List, &["item, result", "item, test, result"]),
    ("sortBy", Loop::SortBy, &["item, order"]),
    ("transformList", Loop::List, &["key, value, result", "key, value, test, result"]),
    ("transformMap", Loop::Map, &["key, value, result", "key, value, test, result"]),
    ("transformMapEntry", Loop::MapEntries, &["key, value, result", "key, value, test, result"]),
];

pub(super) fn lower(text: &str, names: &[&str]) -> Result<Node, Diagnostic> {
    let (shape, tokens) = syntax::parse(text)?;
    let mut lowering = Lowering { text, names, tokens: &tokens, next: 0, locals: Vec::new() };
    let root = lowering.node(&shape)?;
    if lowering.peek().is_some() {
        return Err(lowering.unreadable());
    }
    lowering.expect_boolean(&root)?;
    Ok(root)
}

struct Lowering<'a> {
    text: &'a str,
    names: &'a [&'a str],
    tokens: &'a [Token],
    /// The position after the last token that was taken.
    next: usize,
    locals: Vec<&'a str>,
}

/// An operation and its operands, before its span is known.
type Parts = (Op, Vec<Node>);

impl<'a> Lowering<'a> {
    fn written(&self, span: &Span) -> &'a str {
        self.text.get(span.clone()).unwrap_or_default()
    }

    /// The next token that stands for a part of the tree, and its position.
    fn peek(&self) -> Option<(usize, &'a Token)> {
        let rest = self.tokens.get(self.next..)?.iter().zip(self.next..);
        rest.map(|(token, position)| (position, token)).find(|(_, token)| token.kind != Kind::Mark)
    }

    fn take(&mut self, kind: Kind) -> Result<(&'a str, Span), Diagnostic> {
        let (position, token) = self.peek().filter(|(_, token)| token.kind == kind).ok_or_else(|| self.unreadable())?;
        self.next = position + 1;
        Ok((self.written(&token.span), token.span.clone()))
    }

    fn unreadable(&self) -> Diagnostic {
        let span = self.peek().map_or(0..self.text.len(), |(_, token)| token.span.clone());
        malformed(span.clone(), format!("unexpected `{}` in a condition", safe(self.written(&span))))
    }

    /// From the token at `first` to the last one taken, with the brackets and the sign that belong to them.
    fn span_from(&self, first: usize, is_signed: bool) -> Span {
        let partners = || self.tokens.get(first..self.next).unwrap_or_default().iter().map(|token| token.partner);
        let mut start = partners().min().unwrap_or(first);
        let mut end = partners().max().unwrap_or(first);
        while let Some(before) = start.checked_sub(1).and_then(|before| self.tokens.get(before)).filter(|_| is_signed) {
            (start, end) = (start - 1, end.max(before.partner));
            if self.written(&before.span) != "(" {
                break;
            }
        }
        self.tokens.get(start).zip(self.tokens.get(end)).map_or(0..0, |(start, end)| start.span.start..end.span.end)
    }

    fn expect_boolean(&self, node: &Node) -> Result<(), Diagnostic> {
        let Some(other) = node.never_boolean() else { return Ok(()) };
        let message = format!("`{}` is not true or false", safe(self.written(&other.span)));
        Err(Diagnostic::new("condition-type", other.span.clone(), message).with_help("compare it with something"))
    }

    fn nodes(&mut self, shapes: &[IdedExpr]) -> Result<Vec<Node>, Diagnostic> {
        shapes.iter().map(|shape| self.node(shape)).collect()
    }

    fn node(&mut self, shape: &IdedExpr) -> Result<Node, Diagnostic> {
        let first = self.peek().map_or(self.next, |(position, _)| position);
        let (op, operands) = match &shape.expr {
            Expr::Literal(literal) => (Op::Constant(self.literal(literal)?.into()), Vec::new()),
            Expr::Ident(masked) if !masked.starts_with('.') => (self.name()?, Vec::new()),
            Expr::Select(select) => self.select(&select.operand)?,
            Expr::Call(call) if call.func_name.bytes().all(|byte| byte == b'_') => self.call(call)?,
            Expr::Call(call) => self.operator(call)?,
            Expr::List(list) => {
                self.take(Kind::Open)?;
                (Op::List, self.nodes(&list.elements)?)
            }
            Expr::Map(map) => {
                self.take(Kind::Open)?;
                let mut operands = Vec::new();
                for entry in &map.entries {
                    let EntryExpr::MapEntry(entry) = &entry.expr else { return Err(self.unreadable()) };
                    operands.extend([self.node(&entry.key)?, self.node(&entry.value)?]);
                }
                (Op::Map, operands)
            }
            _ => return Err(self.unreadable()),
        };
        let is_signed = match &shape.expr {
            Expr::Call(call) => [operators::NEGATE, operators::LOGICAL_NOT].contains(&call.func_name.as_str()),
            Expr::Literal(LiteralValue::Int(sign)) => *sign.inner() < 0,
            _ => false,
        };
        let span = self.span_from(first, is_signed);
        let start = operands.first().map_or(span.start, |operand| operand.span.start.min(span.start));
        folded(Node { op, operands: operands.into(), span: start..span.end })
    }

    fn literal(&mut self, literal: &LiteralValue) -> Result<Value, Diagnostic> {
        let (written, span) =
            self.take(if matches!(literal, LiteralValue::Int(_)) { Kind::Number } else { Kind::Literal })?;
        match literal {
            LiteralValue::Null => Ok(Value::Null),
            LiteralValue::Boolean(flag) => Ok((*flag.inner()).into()),
            LiteralValue::String(text) => Ok(text.inner().into()),
            LiteralValue::Int(sign) => match number(written) {
                Ok(number) => Ok(if *sign.inner() < 0 { -&number } else { number }.into()),
                Err(NumberError::Malformed) => Err(malformed(span, format!("`{}` is not a number", safe(written)))),
                Err(limit) => Err(Diagnostic::new("limit", span, limit.to_string())),
            },
            _ => Err(malformed(span, "a condition has no bytes").with_help("write a string")),
        }
    }

    fn name(&mut self) -> Result<Op, Diagnostic> {
        let (name, span) = self.take(Kind::Name)?;
        let unknown = |message| Diagnostic::new("unknown-name", span.clone(), message);
        if let Some(depth) = self.locals.iter().rev().position(|local| *local == name) {
            Ok(Op::Local(depth))
        } else if name == "turn" && self.names.contains(&name) {
            Err(unknown("`turn` is read by its fields".into()).with_help("write `turn.calls` or `turn.text`"))
        } else if self.names.contains(&name) {
            Ok(Op::Variable(name.into()))
        } else if let Some(known) = TYPES.iter().find(|known| **known == name) {
            Ok(Op::Constant(Term::Type(known)))
        } else if matches!(name, "int" | "uint" | "double") {
            Err(unknown(format!("there is no type `{name}`")).with_help("every number has the type `number`"))
        } else {
            let known = || self.locals.iter().chain(self.names).copied();
            let problem = unknown(format!("unknown name `{}`", safe(name)));
            Err(match nearest(name, known().chain(["true", "false", "null"])) {
                Some(near) => problem.suggesting(name, [near]),
                None => problem.suggesting(name, known()),
            })
        }
    }

    /// The name that `shape` is, unless it is something else or a local.
    fn global_name(&self, shape: &IdedExpr) -> Option<&'a str> {
        let name = self.written(&self.peek()?.1.span);
        (matches!(shape.expr, Expr::Ident(_)) && !self.locals.contains(&name)).then_some(name)
    }

    fn is_turn(&self, shape: &IdedExpr) -> bool {
        self.global_name(shape) == Some("turn") && self.names.contains(&"turn")
    }

    fn select(&mut self, container: &IdedExpr) -> Result<Parts, Diagnostic> {
        if self.is_turn(container) {
            self.take(Kind::Name)?;
            let (field, span) = self.take(Kind::Name)?;
            if !TURN_FIELDS.contains(&field) {
                let message = format!("`turn` has no field `{}`", safe(field));
                return Err(Diagnostic::new("unknown-name", span, message).suggesting(field, TURN_FIELDS));
            }
            return Ok((Op::Variable(format!("turn.{field}").into()), Vec::new()));
        }
        let container = self.node(container)?;
        let (field, span) = self.take(Kind::Name)?;
        let key = Node { op: Op::Constant(Value::from(field).into()), operands: Box::default(), span };
        Ok((Op::Index, vec![container, key]))
    }

    fn operator(&mut self, call: &CallExpr) -> Result<Parts, Diagnostic> {
        let (op, tests) = match (call.func_name.as_str(), call.args.as_slice()) {
            (operators::INDEX, [container, key]) => {
                let container = self.node(container)?;
                self.take(Kind::Open)?;
                return Ok((Op::Index, vec![container, self.node(key)?]));
            }
            (operators::LOGICAL_AND, all) => (Op::Logic { decided_by: false }, all.len()),
            (operators::LOGICAL_OR, all) => (Op::Logic { decided_by: true }, all.len()),
            (operators::CONDITIONAL, _) => (Op::Choice, 1),
            (operators::IN, _) => (Op::In, 0),
            (name, _) => {
                let function = functions::operator(name).ok_or_else(|| self.unreadable())?;
                (Op::Call(function), usize::from(name == operators::LOGICAL_NOT))
            }
        };
        let operands = self.nodes(&call.args)?;
        operands.iter().take(tests).try_for_each(|test| self.expect_boolean(test))?;
        Ok((op, operands))
    }

    fn call(&mut self, call: &CallExpr) -> Result<Parts, Diagnostic> {
        let target = call.target.as_deref();
        // A variable may share a namespace's name, and keeps its own methods.
        let namespace = target.and_then(|target| self.global_name(target)).filter(|name| {
            let method = self.peek().and_then(|(position, _)| self.tokens.get(position + 2));
            let full = || format!("{name}.{}", method.map_or("", |method| self.written(&method.span)));
            NAMESPACES.contains(name) && (!self.names.contains(name) || function_names().any(|known| known == full()))
        });
        let receiver = match namespace {
            Some(_) => self.take(Kind::Name).map(|_| None)?,
            None => target.map(|target| self.node(target)).transpose()?,
        };
        let (name, span) = self.take(Kind::Name)?;
        // Past the parenthesis, so that the span reaches its partner.
        self.next += 1;
        let name = namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}.{name}"));
        let misused = |forms: &[String]| {
            Diagnostic::new("condition-arguments", span.clone(), format!("`{name}` is not called this way"))
                .with_help(format!("write `{}`", forms.join("` or `")))
        };
        if let Some((_, kind, forms)) = LOOPS.iter().find(|(known, ..)| *known == name) {
            let form = forms.iter().find(|form| form.split(',').count() == call.args.len());
            let (Some(range), Some(form)) = (receiver, form) else {
                return Err(misused(&forms.iter().map(|form| format!("list.{name}({form})")).collect::<Vec<_>>()));
            };
            return self.comprehension(*kind, form, range, &call.args);
        }
        match (name.as_str(), &receiver, call.args.as_slice()) {
            ("has", None, [field]) => match self.node(field)? {
                Node { op: Op::Index, operands, .. } => Ok((Op::Has, operands.into())),
                _ => Err(misused(&["has(args.field)".into()])),
            },
            ("has", ..) => Err(misused(&["has(args.field)".into()])),
            ("cel.bind", _, [local, value, body]) => {
                let (local, value) = (self.local(local)?, self.node(value)?);
                self.locals.push(local);
                let body = self.node(body)?;
                self.locals.pop();
                Ok((Op::Bind, vec![value, body]))
            }
            ("cel.bind", ..) => Err(misused(&["cel.bind(name, value, result)".into()])),
            ("matches", Some(_), [_]) | ("matches", None, [_, _]) => {
                let operands: Vec<Node> = receiver.into_iter().chain(self.nodes(&call.args)?).collect();
                Ok((Op::Matches(Pattern::new(operands.last())?), operands))
            }
            ("matches", ..) => Err(misused(&["text.matches(pattern)".into()])),
            _ => {
                let function = function(&name, &span, receiver.is_some(), call.args.len())?;
                Ok((Op::Call(function), receiver.into_iter().chain(self.nodes(&call.args)?).collect()))
            }
        }
    }

    fn local(&mut self, shape: &IdedExpr) -> Result<&'a str, Diagnostic> {
        if !matches!(shape.expr, Expr::Ident(_)) {
            return Err(self.unreadable().with_help("a new name goes here, as `x` does in `list.all(x, x > 0)`"));
        }
        Ok(self.take(Kind::Name)?.0)
    }

    fn comprehension(&mut self, kind: Loop, form: &str, range: Node, args: &[IdedExpr]) -> Result<Parts, Diagnostic> {
        let outer = self.locals.len();
        let mut operands = vec![range];
        for (role, shape) in form.split(", ").zip(args) {
            if matches!(role, "item" | "key" | "value") {
                let local = self.local(shape)?;
                if role == "value" && self.locals.last() == Some(&local) {
                    let span = self.span_from(self.next - 1, false);
                    return Err(malformed(span, format!("`{}` names both the key and the value", safe(local))));
                }
                self.locals.push(local);
            } else {
                let operand = self.node(shape)?;
                if role == "test" {
                    self.expect_boolean(&operand)?;
                }
                operands.push(operand);
            }
        }
        self.locals.truncate(outer);
        Ok((Op::Loop { kind, is_paired: form.starts_with("key") }, operands))
    }
}

fn function_names() -> impl Iterator<Item = &'static str> {
    let loops = LOOPS.iter().map(|(name, ..)| *name);
    functions::named().map(|function| function.name).chain(loops).chain(["has", "matches", "cel.bind"])
}

fn function(name: &str, span: &Span, has_receiver: bool, given: usize) -> Result<&'static Function, Diagnostic> {
    let Some(function) = functions::named().find(|function| function.name == name) else {
        let problem = Diagnostic::new("unknown-function", span.clone(), format!("unknown function `{}`", safe(name)));
        return Err(match name {
            "len" | "length" | "count" => problem.suggesting("size", ["size"]),
            "lower" | "toLowerCase" => problem.suggesting("lowerAscii", ["lowerAscii"]),
            "any" | "some" => problem.suggesting("exists", ["exists"]),
            _ => problem.suggesting(name, function_names()),
        });
    };
    let (least, most) = function.operands;
    let receivers = usize::from(has_receiver);
    let message = match function.style {
        Style::Method if !has_receiver => format!("`{name}` is called on a value, as in `value.{name}(…)`"),
        Style::Global if has_receiver => format!("`{name}` is not called on a value: write `{name}(…)`"),
        _ if given + receivers < least => format!("`{name}` needs {}", counted(least - receivers, "argument")),
        _ if given + receivers > most => format!("`{name}` takes at most {}", counted(most - receivers, "argument")),
        _ => return Ok(function),
    };
    Err(Diagnostic::new("condition-arguments", span.clone(), message))
}

fn number(written: &str) -> Result<Number, NumberError> {
    let digits = written.strip_suffix(['u', 'U']).unwrap_or(written);
    match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16).map(Number::from).map_err(|_| NumberError::Malformed),
        None => digits.parse(),
    }
}

/// Builds written lists, times and durations once, so that a bad one is an error at load.
fn folded(node: Node) -> Result<Node, Diagnostic> {
    let constants = || node.operands.iter().map(|operand| operand.constant().cloned()).collect::<Option<Vec<_>>>();
    let term = match node.op {
        Op::List => constants().map(Term::from),
        Op::Call(function) if matches!(function.name, "timestamp" | "duration") => {
            let result = constants().map(|operands| function.call(&mut Meter::new(None), &operands));
            result.transpose().map_err(|fault| {
                let message = match fault {
                    Fault::Reason(reason) => reason,
                    _ => format!("`{}` takes a string", function.name),
                };
                Diagnostic::new("condition-type", node.span.clone(), message)
            })?
        }
        _ => None,
    };
    Ok(match term {
        Some(term) => Node { op: Op::Constant(term), operands: Box::default(), span: node.span },
        None => node,
    })
}
