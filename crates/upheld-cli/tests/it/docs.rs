//! The examples in the docs do what they say.

use std::fs;

use crate::program::{Folder, repository, upheld};

/// Each fenced block of `language` in the README and the docs.
fn blocks(language: &str) -> Vec<String> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain([repository().join("README.md")]).filter(|path| path.extension() == Some("md".as_ref()));
    let text: String = pages.map(|page| fs::read_to_string(page).unwrap().replace('\r', "")).collect();
    let opening = format!("```{language}\n");
    let blocks: Vec<_> = text.split(&opening).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect();
    assert!(!blocks.is_empty());
    blocks
}

#[test]
fn commands_print_what_the_docs_show() {
    for block in blocks("console") {
        let (command, shown) = block.split_once('\n').unwrap();
        let args =
            ["$ upheld ", "$ cargo run -q -- "].iter().find_map(|program| command.strip_prefix(program)).unwrap();
        // Every second piece stood in single quotes.
        let pieces = args.split('\'').enumerate();
        let args =
            pieces.flat_map(|(n, piece)| if n % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() });
        let finished = upheld(&args.collect::<Vec<_>>());
        assert_eq!(finished.stdout + &finished.stderr, shown, "{command}");
    }
}

#[test]
fn contracts_in_the_docs_are_valid() {
    for contract in blocks("yaml").iter().filter(|block| block.starts_with("upheld:")) {
        Folder::new().with("upheld.yaml", contract).run(&["lint"]).exits(0);
    }
}
