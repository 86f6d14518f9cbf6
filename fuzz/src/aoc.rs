//! Open Agent Contracts documents, and the sources that they are drafted from.

use std::time::SystemTime;

use upheld::Palette;
use upheld::aoc::export::{self, Target};
use upheld::aoc::{self, DocumentFile, Syntax, import};
use upheld::model::json::parse;

use crate::support::{assert_json, assert_printable, source};

pub(crate) fn document(text: &str) {
    let file = DocumentFile::new("d", text);
    let document = match file.parse() {
        Ok(document) => document,
        Err(error) => return assert_printable(&error.render(Palette::PLAIN)),
    };
    let (yaml, json) = (file.normalize(Syntax::Yaml).unwrap(), file.normalize(Syntax::Json).unwrap());
    assert_json(&json);
    // YAML spells `1e3` as `1.0e+3`, so the values are compared.
    assert_eq!(parse(&aoc::normalize(&yaml, Syntax::Json).unwrap()), parse(&json));
    assert_eq!(aoc::normalize(&json, Syntax::Yaml).ok().as_ref(), Some(&yaml));
    for target in Target::ALL {
        match export::export(&document, target, &export::Settings::default()) {
            Ok(export) => {
                export.notes.iter().for_each(|note| assert_printable(note));
                assert_printable(&export.text);
                if matches!(target, Target::Mcp | Target::OpenApi) && !document.actions.is_empty() {
                    import(export.text.as_bytes());
                }
            }
            Err(why) => assert_printable(&why),
        }
    }
}

pub(crate) fn import(bytes: &[u8]) {
    let settings = import::Settings { app_id: None, author: None, now: SystemTime::UNIX_EPOCH };
    match aoc::draft(&source(bytes)[0], &settings) {
        Ok(draft) => {
            assert_printable(&draft.text);
            let errors = aoc::validate(&draft.text).errors;
            assert!(errors.is_empty(), "{errors:?} in:\n{}", draft.text);
        }
        Err(why) => assert_printable(&why),
    }
}
