//! The examples in the docs do what they say, and their links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::program::{Folder, repository, upheld};

fn pages() -> impl Iterator<Item = PathBuf> {
    let files = [repository().join("."), repository().join("docs")].into_iter().flat_map(|dir| dir.read_dir().unwrap());
    files.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("md".as_ref()))
}

fn read(page: &Path) -> String {
    fs::read_to_string(page).unwrap().replace('\r', "")
}

/// A page without its fenced blocks.
fn prose(page: &Path) -> String {
    read(page).split("```").step_by(2).collect()
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

/// Each fenced block of `language` in the pages.
fn blocks(language: &str) -> Vec<String> {
    let text: String = pages().map(|page| read(&page)).collect();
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

#[test]
fn links_lead_to_files_and_headings() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = prose(&page);
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
