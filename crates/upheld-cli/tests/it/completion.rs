//! `upheld done evaluate`, `verify` and `keygen`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use upheld::done::{PublicKey, Verification};

use crate::program::{Finished, Folder, shared, upheld};

const SPECIFICATION: &str = include_str!("../../../../examples/completion/specification.json");
const OBSERVATION: &str = include_str!("../../../../examples/completion/observation.json");
const UNFINISHED: &str = include_str!("../../../../examples/completion/unfinished.json");

fn task(specification: impl AsRef<[u8]>, observation: impl AsRef<[u8]>) -> Folder {
    Folder::new().with("s.json", specification).with("o.json", observation)
}

fn done(folder: &Folder, args: &str) -> Finished {
    folder.run(&format!("done {args}").split(' ').collect::<Vec<_>>())
}

fn inside(folder: &Folder, name: &str) -> PathBuf {
    folder.command(&[]).get_current_dir().unwrap().join(name)
}

fn kept(folder: &Folder, ending: &str) -> PathBuf {
    let mut paths = fs::read_dir(inside(folder, "out")).unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| path.to_str().unwrap().ends_with(ending)).unwrap()
}

fn signed() -> Folder {
    let folder = task(SPECIFICATION, OBSERVATION);
    done(&folder, "keygen k").exits(0);
    done(&folder, "evaluate s.json o.json --out out --sign k").exits(0);
    folder
}

#[test]
fn each_verdict_has_its_exit_code() {
    let cases = [
        (SPECIFICATION, OBSERVATION, "complete", 0),
        (SPECIFICATION, UNFINISHED, "incomplete", 1),
        ("{", OBSERVATION, "invalid_specification", 2),
        (SPECIFICATION, "all checks passed\r\n", "invalid_observation", 4),
    ];
    for (specification, observation, verdict, code) in cases {
        let folder = task(specification, observation);
        assert_eq!(
            done(&folder, "evaluate s.json o.json --format json --out out").exits(code).json()["verdict"],
            verdict
        );
        done(&folder, "verify out").exits(0).prints("not signed");
        done(&folder, "verify out --complete").exits(code.min(1));
    }
    done(&Folder::new(), "evaluate s.json o.json").exits(2).complains("s.json");
    done(&Folder::new(), "verify .").exits(2).complains("no file");
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn the_reference_documents_are_complete() {
    let [specification, observation] =
        ["specification", "observation"].map(|name| shared(&format!("contracts/completion/{name}.json")));
    upheld(&["done", "evaluate", &specification, &observation]).exits(0).prints("3 of 3");
}

#[test]
fn files_saved_differently_give_the_same_report() {
    let report = |save: fn(&str) -> Vec<u8>| {
        done(&task(save(SPECIFICATION), save(OBSERVATION)), "evaluate s.json o.json --format json")
    };
    let saves: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.parse::<serde_json::Value>().unwrap().to_string().into(),
    ];
    let clean = report(|text| text.into());
    for save in saves {
        assert_eq!(&report(save), clean.exits(0));
    }
}

#[test]
fn python_computes_the_same_digests() {
    let page = include_str!("../../../../docs/done.md").replace('\r', "");
    let recipe = page.split("```").find(|block| block.contains("hashlib")).unwrap().strip_prefix("python\n").unwrap();
    let folder = task(SPECIFICATION.replace("in March", r#"é 😀 \u2028 \" \\ \t \u0001 \u007f"#), OBSERVATION);
    let evaluated = done(&folder, "evaluate s.json o.json --format json --out out");
    let python = |path: &Path| {
        let output = Command::new("python3").args(["-c", recipe]).arg(path).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    assert_eq!(evaluated.json()["specification_sha256"], python(&inside(&folder, "s.json")));
    assert_eq!(evaluated.json()["observation_sha256"], python(&inside(&folder, "o.json")));
    let report = kept(&folder, ".report.json");
    assert!(report.ends_with(python(&report) + ".report.json"));
}

#[test]
fn a_key_demands_its_own_signature() {
    let folder = signed();
    done(&folder, "verify out --key k.pub").exits(0).prints("this key signed it");
    done(&folder, "verify out").exits(0).prints("unchecked");
    done(&folder, "keygen other").exits(0);
    done(&folder, "verify out --key other.pub").exits(1).prints("not signed by this key");
    done(&folder, "evaluate s.json o.json --out out --sign other").exits(0);
    for key in ["k", "other"] {
        done(&folder, &format!("verify out --key {key}.pub")).exits(0);
    }
    fs::remove_file(kept(&folder, ".dsse.json")).unwrap();
    done(&folder, "verify out --key k.pub").exits(1).prints("it is not signed");
    done(&folder, "verify out --key k").exits(2).complains("public key");
    done(&folder, "evaluate s.json o.json --out out --sign k.pub").exits(2).complains("private key");
}

#[test]
fn any_changed_byte_fails() {
    let folder = signed();
    let (report, key) = (kept(&folder, ".report.json"), PublicKey::read(inside(&folder, "k.pub")).unwrap());
    let verification = Verification { key: Some(&key), ..Verification::default() };
    let loose = inside(&folder, "out/copy.json");
    fs::copy(&report, &loose).unwrap();
    // Checking a signature is slow in a test build, so the signed files are sampled.
    let files = [
        (loose.clone(), &loose, Verification::default(), 1),
        (report.clone(), &report, verification, 1),
        (kept(&folder, ".dsse.json"), &report, verification, 11),
        (kept(&folder, ".dsse.json"), &report, Verification::default(), 13),
        (kept(&folder, ".specification.json"), &report, verification, 101),
        (kept(&folder, ".observation.json"), &report, verification, 101),
    ];
    for (file, entry, verification, step) in files {
        let original = fs::read(&file).unwrap();
        for position in (0..original.len()).step_by(step) {
            let mut changed = original.clone();
            changed[position] ^= 1;
            fs::write(&file, changed).unwrap();
            assert!(verification.verify(entry).is_err(), "byte {position} of {file:?}");
        }
        fs::write(&file, original).unwrap();
        verification.verify(entry).unwrap();
    }
}

#[test]
fn a_printed_report_is_held_to_the_documents_that_are_given() {
    let folder = task(SPECIFICATION, UNFINISHED).with("finished.json", OBSERVATION);
    let printed = done(&folder, "evaluate s.json o.json --format json").stdout;
    let verify = |report: &str, observation: &str| {
        fs::write(inside(&folder, "r.json"), report).unwrap();
        done(&folder, &format!("verify r.json --specification s.json --observation {observation}"))
    };
    verify(&printed, "o.json").exits(0).prints("INCOMPLETE");
    verify(&printed, "finished.json").exits(1).prints("another observation");
    verify(&printed.replace("incomplete", "complete"), "o.json").exits(1).prints("whose verdict is `incomplete`");
    verify(&printed.replace("completion/1", "completion/0"), "o.json").exits(1).prints("made by `upheld-completion/0`");
}

#[test]
fn keys_are_private_and_replace_nothing() {
    let folder = signed().with("taken.pub", "mine");
    let key = fs::read(inside(&folder, "k")).unwrap();
    done(&folder, "keygen k").exits(2).complains("exists");
    done(&folder, "keygen taken").exits(2).complains("taken.pub");
    assert_eq!(fs::read(inside(&folder, "k")).unwrap(), key);
    assert_eq!(fs::read(inside(&folder, "taken.pub")).unwrap(), b"mine");
    assert!(!inside(&folder, "taken").exists());
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(inside(&folder, "k")).unwrap()) & 0o777, 0o600);
}
