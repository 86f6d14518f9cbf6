//! The closed grammar: one call, with literal arguments and `related(...)`.

use upheld_model::text::safe;
use upheld_model::{Diagnostic, Map, NumberError, Span, Text, Value, limits};

pub(super) struct Call {
    pub(super) name: Text,
    pub(super) name_span: Span,
    /// The opening bracket.
    pub(super) bracket: usize,
    pub(super) arguments: Vec<Argument>,
    pub(super) span: Span,
}

pub(super) struct Argument {
    pub(super) keyword: Option<(Text, Span)>,
    pub(super) term: Term,
}

pub(super) struct Term {
    pub(super) form: Form,
    pub(super) span: Span,
}

pub(super) enum Form {
    Literal(Value),
    /// Kept apart from literals, as it may be TypeScript's object of options.
    Map(Vec<Argument>),
    Related(Call),
}

pub(super) fn parse(text: &str) -> Result<Call, Diagnostic> {
    let mut parser = Parser { text, at: 0 };
    let (name, span) = parser.name().ok_or_else(|| parser.expected("a rule, such as `forbidden_tools([...])`"))?;
    let call = parser.call(name, span, 0)?;
    match parser.peek() {
        None => Ok(call),
        Some(_) => Err(parser.expected("the end of the statement")),
    }
}

impl Term {
    /// The term as a value, unless a call hides in it.
    pub(super) fn into_value(self) -> Result<Value, Diagnostic> {
        match self.form {
            Form::Literal(value) => Ok(value),
            Form::Related(call) => Err(no_calls(call.bracket)),
            Form::Map(members) => {
                let (mut entries, mut spans) = (Vec::new(), Vec::new());
                for Argument { keyword, term } in members {
                    let (key, span) = keyword.unwrap_or_default();
                    entries.push((key, term.into_value()?));
                    spans.push(span);
                }
                Map::new(entries).map(Value::Map).map_err(|(position, key)| {
                    let span = spans.get(position).cloned().unwrap_or(self.span);
                    Diagnostic::new("duplicate-key", span, format!("duplicate key `{}`", safe(&key)))
                })
            }
        }
    }
}

fn no_calls(bracket: usize) -> Diagnostic {
    error(bracket..bracket + 1, "calls are not allowed in arguments")
        .with_help("only `related(...)` is, as the `at_most` of `sum` or the third argument of `matches`")
}

fn error(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("statement-syntax", span, message)
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        let taken = self.rest().split(|character| !wanted(character)).next().unwrap_or_default();
        self.at += taken.len();
        taken
    }

    fn advance(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|character| self.at += character.len_utf8())
    }

    /// The next character that is not white space.
    fn peek(&mut self) -> Option<char> {
        self.take_while(char::is_whitespace);
        self.rest().chars().next()
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.peek() == Some(wanted) && self.advance().is_some()
    }

    fn expected(&mut self, wanted: &str) -> Diagnostic {
        let Some(found) = self.peek() else {
            return error(self.at..self.at, format!("expected {wanted}, but the statement ends"));
        };
        let span = self.at..self.at + found.len_utf8();
        let unexpected = error(span.clone(), format!("expected {wanted}, found `{}`", safe(&found.to_string())));
        match found {
            '+' | '-' | '*' | '/' | '%' | '<' | '>' | '|' | '&' => error(span, "operators are not allowed"),
            '“' | '”' | '‘' | '’' => unexpected.with_help("use straight quotes"),
            _ => unexpected,
        }
    }

    fn name(&mut self) -> Option<(Text, Span)> {
        self.peek().filter(|first| first.is_alphabetic() || *first == '_')?;
        let start = self.at;
        let name = self.take_while(|character| character.is_alphanumeric() || character == '_');
        Some((name.into(), start..self.at))
    }

    /// Reads items up to `close`, with commas between them and perhaps one after.
    fn separated<T>(
        &mut self,
        close: char,
        mut item: impl FnMut(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(',') && self.peek() != Some(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    fn call(&mut self, name: Text, name_span: Span, depth: usize) -> Result<Call, Diagnostic> {
        if !self.eat('(') {
            return Err(self.expected("`(`"));
        }
        let bracket = self.at - 1;
        let arguments = self.separated(')', |parser| {
            let start = parser.at;
            let keyword = parser.name().filter(|_| parser.eat('='));
            if keyword.is_none() {
                parser.at = start;
            }
            Ok(Argument { keyword, term: parser.term(depth)? })
        })?;
        Ok(Call { name, span: name_span.start..self.at, name_span, bracket, arguments })
    }

    fn term(&mut self, depth: usize) -> Result<Term, Diagnostic> {
        let first = self.peek();
        let start = self.at;
        if depth >= limits::NESTING {
            let message = upheld_model::json::JsonErrorKind::TooDeep.to_string();
            return Err(Diagnostic::new("limit", start..start, message));
        }
        let form = match first {
            Some('"' | '\'') => Form::Literal(self.string()?.into()),
            Some('0'..='9' | '-' | '.') => Form::Literal(self.number()?),
            Some(open @ ('[' | '(')) => Form::Literal(self.list(open, depth + 1)?),
            Some('{') => {
                self.advance();
                Form::Map(self.separated('}', |parser| parser.member(depth + 1))?)
            }
            _ => self.word(depth + 1)?,
        };
        let written = self.text.get(start..self.at).unwrap_or_default().trim_end();
        Ok(Term { form, span: start..start + written.len() })
    }

    /// A list or a tuple. As in Python, `(1)` is only `1` in brackets, and `(1,)` is a tuple.
    fn list(&mut self, open: char, depth: usize) -> Result<Value, Diagnostic> {
        self.advance();
        let mut has_comma = false;
        let items = self.separated(if open == '[' { ']' } else { ')' }, |parser| {
            let item = parser.term(depth)?.into_value();
            has_comma |= parser.peek() == Some(',');
            item
        })?;
        Ok(match items.as_slice() {
            [only] if open == '(' && !has_comma => only.clone(),
            _ => items.into(),
        })
    }

    fn member(&mut self, depth: usize) -> Result<Argument, Diagnostic> {
        let keyword = if let Some('"' | '\'') = self.peek() {
            let start = self.at;
            (self.string()?.into(), start..self.at)
        } else {
            self.name().ok_or_else(|| self.expected("a key"))?
        };
        if !self.eat(':') {
            return Err(self.expected("`:`"));
        }
        Ok(Argument { keyword: Some(keyword), term: self.term(depth)? })
    }

    fn word(&mut self, depth: usize) -> Result<Form, Diagnostic> {
        let (name, span) = self.name().ok_or_else(|| self.expected("a value"))?;
        let is_call = self.peek() == Some('(');
        match name.as_str() {
            "related" if is_call => self.call(name, span, depth).map(Form::Related),
            _ if is_call => Err(no_calls(self.at)),
            "True" | "true" => Ok(Form::Literal(true.into())),
            "False" | "false" => Ok(Form::Literal(false.into())),
            "None" | "null" | "undefined" => Ok(Form::Literal(Value::Null)),
            _ => Err(error(span, format!("`{}` is not a literal", safe(&name)))
                .with_help(format!("for a string, write `\"{}\"`", safe(&name)))),
        }
    }

    fn number(&mut self) -> Result<Value, Diagnostic> {
        let start = self.at;
        let mut previous = 'e';
        let text = self.take_while(|character| {
            let is_sign = matches!((std::mem::replace(&mut previous, character), character), ('e' | 'E', '-' | '+'));
            is_sign || character.is_alphanumeric() || matches!(character, '.' | '_')
        });
        text.replace('_', "").parse().map(Value::Number).map_err(|cause| match cause {
            NumberError::Malformed => error(start..self.at, format!("`{}` is not a number", safe(text))),
            past_limit => Diagnostic::new("limit", start..self.at, past_limit.to_string()),
        })
    }

    fn string(&mut self) -> Result<String, Diagnostic> {
        let start = self.at;
        let quote = self.advance();
        let mut text = String::new();
        loop {
            match self.advance() {
                None => return Err(error(start..self.at, "this string is never closed")),
                closing if closing == quote => return Ok(text),
                Some('\\') => text.push(self.escape()?),
                Some(character) => text.push(character),
            }
        }
    }

    /// What follows a backslash: the escapes of Python and of TypeScript.
    fn escape(&mut self) -> Result<char, Diagnostic> {
        let start = self.at - 1;
        let character = match self.advance() {
            Some(same @ ('\\' | '"' | '\'' | '/')) => Some(same),
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('b') => Some('\u{8}'),
            Some('f') => Some('\u{c}'),
            Some('x') => self.hex(2).and_then(char::from_u32),
            Some('U') => self.hex(8).and_then(char::from_u32),
            Some('u') => self.unicode_escape(),
            _ => None,
        };
        character.ok_or_else(|| error(start..self.at, "invalid escape").with_help("write a backslash as `\\\\`"))
    }

    fn unicode_escape(&mut self) -> Option<char> {
        if let Some(braced) = self.rest().strip_prefix('{') {
            self.advance();
            let code = self.hex(braced.find('}')?)?;
            return self.advance().and(char::from_u32(code));
        }
        let first = self.hex(4)?;
        char::from_u32(first).or_else(|| {
            self.rest().starts_with("\\u").then(|| self.at += 2)?;
            let pair = [u16::try_from(first).ok()?, u16::try_from(self.hex(4)?).ok()?];
            char::decode_utf16(pair).next()?.ok()
        })
    }

    fn hex(&mut self, length: usize) -> Option<u32> {
        let digits = self.rest().get(..length).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        self.at += length;
        u32::from_str_radix(digits, 16).ok()
    }
}
