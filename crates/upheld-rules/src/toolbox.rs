//! The tools that an agent has: a contract's `tools`.

use foldhash::HashMap;
use upheld_model::text::{listed, safe};
use upheld_model::{Diagnostic, NamePattern, Segment, Span, Text, Value};

/// A catalogue of tools, from an MCP `tools/list`, a model provider's tool definitions, or a list of names.
#[derive(Clone, Debug)]
pub struct Toolbox {
    tools: Vec<Tool>,
    /// The positions of the tools that each literal pattern matches.
    places: HashMap<Text, Vec<usize>>,
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: Text,
    /// The JSON Schema of its arguments.
    pub schema: Option<Value>,
    /// All that the catalogue says of it.
    pub definition: Value,
}

/// How far references and alternatives are followed in a schema, which may be recursive.
const MOST_STEPS: usize = 10_000;

const EXPECTED: &str = "expected an MCP `tools/list`, a model provider's tool definitions, or a list of names";

/// Finds the entries in lists of pages, and in the envelopes of MCP and of providers.
fn gather<'a>(part: &'a Value, entries: &mut Vec<&'a Value>) {
    const ENVELOPES: [&str; 6] =
        ["result", "tools", "toolConfig", "toolSpec", "functionDeclarations", "function_declarations"];
    match (part.as_list(), ENVELOPES.iter().find_map(|key| part.get(key))) {
        (Some(items), _) => items.iter().for_each(|item| gather(item, entries)),
        (None, Some(inner)) if inner.as_list().is_some() || part.get("name").is_none() => gather(inner, entries),
        (None, _) => entries.push(part),
    }
}

impl Toolbox {
    pub fn from_value(catalogue: &Value) -> Result<Self, String> {
        let (mut schemas, mut tools) = (HashMap::default(), Vec::new());
        for tool in Tool::all_in(catalogue)? {
            match schemas.insert(tool.name.clone(), tool.schema.clone()) {
                None => tools.push(tool),
                Some(earlier) if earlier == tool.schema => {}
                Some(_) => return Err(format!("`{}` is there twice, with different schemas", safe(&tool.name))),
            }
        }
        Ok(Self::new(tools))
    }

    pub fn new(tools: Vec<Tool>) -> Self {
        let mut places = HashMap::<Text, Vec<usize>>::default();
        for (place, tool) in tools.iter().enumerate() {
            NamePattern::spellings(&tool.name).for_each(|name| places.entry(name.into()).or_default().push(place));
        }
        Self { tools, places }
    }

    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    pub(crate) fn check_name(&self, pattern: &NamePattern, span: &Span) -> Result<(), Diagnostic> {
        if self.matching(pattern).next().is_some() {
            return Ok(());
        }
        let verb = if pattern.is_literal() { "is" } else { "matches" };
        Err(Diagnostic::new("unknown-tool", span.clone(), format!("`{pattern}` {verb} none of the contract's `tools`"))
            .suggesting(pattern.as_str(), self.tools.iter().map(|tool| tool.name.as_str())))
    }

    /// Fails if no tool that `patterns` match can have the argument at `path`.
    pub(crate) fn check_argument<'p>(
        &self,
        patterns: impl Iterator<Item = &'p NamePattern>,
        path: &[Segment],
        span: &Span,
    ) -> Result<(), Diagnostic> {
        let mut search = Search { root: &Value::Null, steps: 0, lacking: None };
        let mut names = Vec::new();
        for tool in patterns.flat_map(|pattern| self.matching(pattern)) {
            let Some(schema) = &tool.schema else { return Ok(()) };
            search.root = schema;
            if search.allows(schema, path, 0) != Some(false) {
                return Ok(());
            }
            names.push(safe(&tool.name));
        }
        let Some((key, known)) = search.lacking else { return Ok(()) };
        let message = format!("{} has no argument `{}`", listed(names, " or "), safe(key));
        Err(Diagnostic::new("unknown-argument", span.clone(), message).suggesting(key, known))
    }

    fn matching<'a>(&'a self, pattern: &'a NamePattern) -> impl Iterator<Item = &'a Tool> {
        let spellings = || NamePattern::spellings(pattern.as_str());
        let mut places: Vec<usize> = if pattern.is_literal() {
            spellings().filter_map(|name| self.places.get(name)).flatten().copied().collect()
        } else {
            let patterns: Vec<_> = spellings().map(NamePattern::new).collect();
            let is_match = |tool: &Tool| patterns.iter().any(|pattern| pattern.matches(&tool.name));
            self.tools.iter().enumerate().filter(|(_, tool)| is_match(tool)).map(|(place, _)| place).collect()
        };
        places.sort_unstable();
        places.dedup();
        places.into_iter().filter_map(|place| self.tools.get(place))
    }
}

impl Tool {
    /// Every entry of a catalogue, even where a name repeats. There is at least one.
    pub fn all_in(catalogue: &Value) -> Result<Vec<Self>, String> {
        let mut entries = Vec::new();
        gather(catalogue, &mut entries);
        if entries.is_empty() {
            return Err(EXPECTED.into());
        }
        let tools = entries.into_iter().enumerate().map(|(index, entry)| {
            Self::from_value(entry).ok_or_else(|| match catalogue.as_list() {
                None if entry == catalogue => EXPECTED.to_owned(),
                _ => format!("tool number {} has no name", index + 1),
            })
        });
        tools.collect()
    }

    fn from_value(entry: &Value) -> Option<Self> {
        let definition = entry.get("function").or(entry.get("custom")).unwrap_or(entry);
        // A provider's own tool, such as `web_search`, has only a type.
        let name = entry.as_text().or_else(|| definition.get("name").or(entry.get("type"))?.as_text())?;
        let schema = ["inputSchema", "input_schema", "parameters", "parametersJsonSchema", "parameters_json_schema"]
            .iter()
            .find_map(|key| definition.get(key).filter(|schema| !schema.is_null()));
        // Bedrock wraps it once more.
        let schema = schema.map(|schema| schema.get("json").unwrap_or(schema).clone());
        (name != "function" || definition.get("name").is_some()).then(|| Self {
            name: name.clone(),
            schema,
            definition: definition.clone(),
        })
    }
}

struct Search<'a> {
    root: &'a Value,
    steps: usize,
    /// A key of the path that a schema lacks, and the keys that it has.
    lacking: Option<(&'a str, Vec<&'a str>)>,
}

impl<'a> Search<'a> {
    /// Whether a value of `schema` can have something at `path`. `None` where the schema does not say.
    fn allows(&mut self, schema: &'a Value, path: &'a [Segment], depth: usize) -> Option<bool> {
        self.steps += 1;
        let Some((first, rest)) = path.split_first() else { return Some(true) };
        if self.steps > MOST_STEPS || depth > upheld_model::limits::NESTING {
            return Some(true);
        }
        let mut answers = Vec::new();
        if let Some(reference) = schema.get("$ref").and_then(Value::as_str) {
            let target = reference
                .strip_prefix('#')
                .and_then(|pointer| pointer.split('/').skip(1).try_fold(self.root, Value::get));
            answers.push(target.map_or(Some(true), |target| self.allows(target, path, depth + 1)));
        }
        for part in ["anyOf", "oneOf", "allOf"].iter().filter_map(|key| schema.get(key)).flat_map(Value::one_or_many) {
            answers.push(self.allows(part, path, depth + 1));
        }
        let is_open = |key| schema.get(key).is_some_and(|rest| *rest != false.into());
        let mut inside = |inner| self.allows(inner, rest, depth + 1).or(Some(true));
        answers.push(match (first, schema.get("properties").and_then(Value::as_map)) {
            (Segment::Key(key), Some(known)) if known.get(key).is_some() => known.get(key).and_then(inside),
            (Segment::Key(_), _) if is_open("additionalProperties") || is_open("patternProperties") => Some(true),
            (Segment::Key(key), Some(known)) => {
                self.lacking = Some((key, known.iter().map(|(name, _)| name.as_str()).collect()));
                Some(false)
            }
            (Segment::Key(_), None) => None,
            (Segment::Index(_) | Segment::Each, _) => schema.get("items").and_then(&mut inside),
        });
        answers.into_iter().flatten().max()
    }
}
