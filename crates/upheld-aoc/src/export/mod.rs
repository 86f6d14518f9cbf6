//! Projects a document onto other formats, and says what each one loses. One file for each target.

mod a2a;
mod llms_txt;
mod losses;
mod mcp;
mod openapi;
mod prose;
mod skill_md;
mod tools;

use self::tools::Tool;
use crate::Document;
use crate::write::json;

pub(crate) use self::mcp::META_KEY;
pub(crate) use self::openapi::extension;

/// Members of an action that MCP and OpenAPI carry as they are, and that an import takes back.
pub(crate) const CARRIED_WHOLE: [&str; 6] =
    ["effect_class", "gate", "cooldown", "two_key", "binding_status", "rollback"];

/// The `.example` domain is reserved, so a forgotten placeholder reaches nobody.
const PLACEHOLDER_URL: &str = "https://app.example";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Mcp,
    OpenApi,
    A2a,
    LlmsTxt,
    SkillMd,
}

impl Target {
    pub const ALL: [Self; 5] = [Self::Mcp, Self::OpenApi, Self::A2a, Self::LlmsTxt, Self::SkillMd];

    pub fn name(self) -> &'static str {
        match self {
            Self::Mcp => "mcp",
            Self::OpenApi => "openapi",
            Self::A2a => "a2a",
            Self::LlmsTxt => "llms-txt",
            Self::SkillMd => "skill-md",
        }
    }
}

/// What a target needs and no document holds. Each has a placeholder.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub url: Option<Url>,
    pub authorization_url: Option<Url>,
    pub token_url: Option<Url>,
    pub app_version: Option<String>,
}

/// An HTTP URL that is safe to publish, and to write in Markdown.
#[derive(Clone, Debug)]
pub struct Url(String);

impl std::str::FromStr for Url {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"));
        let host = rest.and_then(|rest| rest.split('/').next()).filter(|host| !host.is_empty());
        if host.ok_or("expected a URL that starts with https:// or http:// and a host")?.contains('@') {
            Err("an export is for publishing, so its URLs must hold no user or password")
        } else if text.contains(['?', '#']) {
            Err("expected a URL with no query or fragment")
        } else if text.contains(|c: char| !c.is_ascii_graphic() || "\"<>\\^`{|}()".contains(c)) {
            Err("percent-encode the spaces, brackets, quotes and characters outside ASCII")
        } else {
            Ok(Self(text.to_owned()))
        }
    }
}

#[derive(Clone, Debug)]
pub struct Export {
    pub text: String,
    /// What was lost, renamed or invented. Each is one line, safe for a terminal.
    pub notes: Vec<String>,
}

/// Fails if two contexts have one id, or if the target has no valid form for this document.
pub fn export(document: &Document, target: Target, settings: &Settings) -> Result<Export, String> {
    let mut notes = Vec::new();
    let tools = tools::callable(document, &mut notes)?;
    let mut job = Job { document, tools: &tools, settings, notes };
    let (text, carried) = match target {
        Target::Mcp => (json(&mcp::write(&mut job)), mcp::CARRIED),
        Target::OpenApi => (json(&openapi::write(&mut job)), openapi::CARRIED),
        Target::A2a => (json(&a2a::write(&mut job)?), a2a::CARRIED),
        Target::LlmsTxt => (llms_txt::write(&mut job), llms_txt::CARRIED),
        Target::SkillMd => (skill_md::write(&mut job), skill_md::CARRIED),
    };
    let mut notes = losses::of(document, &tools, target, &carried);
    notes.extend(job.notes);
    Ok(Export { text, notes })
}

/// One export in the making. A target sees its actions only as `tools`, which has no forbidden one.
struct Job<'a> {
    document: &'a Document,
    tools: &'a [Tool<'a>],
    settings: &'a Settings,
    notes: Vec<String>,
}

impl Job<'_> {
    fn url(&mut self) -> String {
        self.url_or_placeholder(self.settings.url.as_ref(), "", "--url")
    }

    fn url_or_placeholder(&mut self, given: Option<&Url>, path: &str, flag: &str) -> String {
        given.map_or_else(|| self.placeholder(format!("{PLACEHOLDER_URL}{path}"), flag), |url| url.0.clone())
    }

    /// The app's own version. `contract_version` is that of the standard.
    fn version(&mut self) -> String {
        let given = self.settings.app_version.clone().filter(|version| !version.trim().is_empty());
        given.unwrap_or_else(|| self.placeholder("0.0.0".to_owned(), "--app-version"))
    }

    fn placeholder(&mut self, value: String, flag: &str) -> String {
        self.notes.push(format!("{value} is a placeholder; set it with {flag}"));
        value
    }
}
