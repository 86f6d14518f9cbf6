use std::sync::Arc;

use upheld::model::{Map, Value};

use crate::connections::Connections;
use crate::{Error, rule};

const SNAPSHOT: &str = "snapshot";

/// A compiled contract, which any thread may use, and the request that gave it.
pub struct Contract(pub(crate) Arc<upheld::Contract>, pub(crate) Connections, pub(crate) Value);

impl Contract {
    pub fn new(request: &str) -> Result<Self, Error> {
        let request = rule::parse(request)?;
        let text = |key| request.get(key).and_then(Value::as_str);
        let mut builder = upheld::Contract::builder();
        if let Some(snapshot) = request.get(SNAPSHOT) {
            builder = builder.snapshot(crate::parse(&snapshot.to_string())?);
        }
        if let Some(sections) = request.get("sections").and_then(Value::as_map).filter(|sections| !sections.is_empty())
        {
            let document: Map = [("upheld".into(), 1_i64.into())].into_iter().chain(sections.iter().cloned()).collect();
            builder = builder.text("<options>", &Value::from(document).to_string());
        }
        if let Some(path) = text("path") {
            builder = builder.file(path);
        }
        if let Some(source) = text("text") {
            builder = builder.text(text("name").unwrap_or("<contract>"), source);
        }
        let rules = request.get("rules").into_iter().flat_map(Value::one_or_many);
        let builder = rules.fold(builder, |builder, rule| builder.statement_or_failure(&rule::text_of(rule)));
        Ok(Self(Arc::new(builder.build()?), Connections::default(), request))
    }

    /// A request that gives this contract on a machine that lacks its files.
    pub(crate) fn portable(&self) -> Result<String, Error> {
        let snapshot = rule::parse(&serde_json::to_string(self.0.snapshot())?)?;
        let asked = self.2.as_map().into_iter().flat_map(|request| request.iter()).filter(|(key, _)| key != SNAPSHOT);
        Ok(Value::from(asked.cloned().chain([(SNAPSHOT.into(), snapshot)]).collect::<Map>()).to_string())
    }

    pub(crate) fn describe(&self) -> Result<String, Error> {
        crate::written(|out| Ok(self.0.write_json(out)?))
    }
}
