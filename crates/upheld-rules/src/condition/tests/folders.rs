use crate::condition::folder::is_under;

#[test]
fn a_path_is_inside_outside_or_unknown() {
    let (unix, windows) = (Some("/home/app"), Some(r"C:\Home\App"));
    let (inside, outside, unknown) = (Some(true), Some(false), None);
    for (path, folder, working, expected) in [
        ("src/a.rs", "src", None, inside),
        ("./src//b/../a.rs", "src/", None, inside),
        ("src", "src", None, inside),
        ("src2/x", "src", None, outside),
        ("SRC/x", "src", unix, outside),
        ("src/../secret", "src", None, outside),
        ("src/../../x", "src", None, outside),
        ("../app/src/x", "src", None, unknown),
        ("../app/src/x", "src", unix, inside),
        ("x", "..", None, inside),
        ("/home/app/src/x", "src", unix, inside),
        ("/home/app/src/x", "src", None, unknown),
        ("/../tmp/x", "/tmp", None, inside),
        ("/home/app2/x", ".", unix, outside),
        ("", ".", unix, unknown),
        ("~/.ssh/id", ".", unix, unknown),
        ("~/.ssh/id", "~/.ssh", unix, inside),
        ("~/../x", "~", unix, unknown),
        ("src/~x", "src", unix, inside),
        (r"c:/home/app\SRC\x", "src", windows, inside),
        (r"src\..\x", "src", windows, outside),
        (r"D:\Home\App\src\x", "src", windows, outside),
        (r"\\?\C:\Home\App\src\x", "src", windows, inside),
        (r"\\host\share\..\x", r"\\host\share", windows, inside),
        (r"\\host\other\x", r"\\host\share", None, outside),
        ("C:x", ".", windows, unknown),
        (r"\Home\App\x", ".", windows, unknown),
        (r"C:\x", ".", unix, unknown),
        (r"src/..\..\x", "src", unix, unknown),
        (r"src\x", "src", None, unknown),
        (r"src/a\b", "src", unix, inside),
    ] {
        assert_eq!(is_under(path, folder, working).ok(), expected, "{path} in {folder} from {working:?}");
    }
}
