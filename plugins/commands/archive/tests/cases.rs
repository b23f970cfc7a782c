//! Compares the commands with the machine's, and has the machine's read what they write.

use std::path::Path;

use toolcell_compare::{Outcome, check, check_scripts, native_group};

fn dir() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn ours() -> impl Fn(&str, &Path) -> Outcome {
    native_group(dir(), Path::new(env!("CARGO_BIN_EXE_toolcell-archive")))
}

#[test]
fn cases_agree() {
    check(&dir().join("cases"), ours());
}

// In the scripts below, `command -p` runs the machine's program on both sides of the comparison.

#[test]
fn the_real_programs_read_what_ours_compress() {
    let mut scripts = Vec::new();
    for (program, letter) in [("gzip", 'z'), ("bzip2", 'j'), ("xz", 'J')] {
        scripts.push(format!("tar c{letter} src | command -p tar x{letter} -C docs"));
        for input in ["-1 < empty", "-9 -c data.bin src/numbers.txt", "< <(seq 20000)"] {
            scripts.push(format!("{program} {input} | command -p {program} -d"));
        }
    }
    check_scripts(&dir().join("cases"), &scripts, ours());
}

#[test]
fn info_zip_finds_in_our_archives_what_it_finds_in_its_own() {
    let histories = [
        "zip -r a.zip src",
        "zip -ry a src",
        "zip -qr9 a.zip ./src/",
        "zip -r -0 -X -D a.zip src",
        "zip -r a.zip . -x 'made/*'",
        "zip a.zip src src/run.sh src/run.sh",
        "zip -rj a.zip src",
        "zip -r a.zip src -x '*.pyc' '*/.*' -q",
        "zip -r a.zip src -x 'src/deep/*' -x ./src/empty",
        "zip -r a.zip src --exclude='*.txt'",
        "zip -r a.zip src -i '*.md' '*.sh'",
        "zip -@ a.zip < list",
        "zip a.zip src/run.sh missing",
        "zip -rT a.zip src; zip -T a.zip",
        "zip -rmy a.zip src -x '*.pyc'",
        "command zip -qr - src | cat > a.zip",
        "zip a.zip src/run.sh src/empty; change; zip a.zip src/run.sh src/all.bin",
        "zip -r a.zip src/deep; zip -r a.zip . -x 'made/*'",
        "zip a.zip src/run.sh; zip -u a.zip src/run.sh",
        "zip a.zip src/run.sh; change; zip -u a.zip src/run.sh src/empty",
        "zip a.zip src/run.sh; change; zip -f a.zip src/run.sh src/empty",
        "zip a.zip src/run.sh src/empty; change; zip -u a.zip",
        "zip -r a.zip src; change; zip -FS a.zip src/run.sh src/empty; zip -FS a.zip src/empty",
        "zip -r a.zip src; zip -d a.zip 'src/deep/*' src/empty; zip -d a.zip missing",
        "zip a.zip list; zip a.zip missing; zip list src/empty; zip src/run.sh list; rm list.zip",
        "zip a.zip list; zip missing/a.zip list; zip -j a.zip list src/../src/run.sh",
    ];
    // Of each run only the exit code is compared, since Info-ZIP's messages have its own ratios.
    let scripts = histories.map(|history| {
        format!(
            "zip() {{ command zip \"$@\" &> /dev/null; echo $?; }}
            change() {{ echo changed > src/run.sh; touch -d @1700000011 src/run.sh; }}
            {history}
            command -p unzip -q a.zip -d out; command -p unzip -Z1 a.zip | sort
            find out -type f -printf '%p %T@\\n' | sort
            python3 -m zipfile -t a.zip; rm a.zip"
        )
    });
    check_scripts(&dir().join("cases"), &scripts, ours());
}

#[test]
fn a_document_of_another_program_can_be_read_and_edited() {
    let script = r#"python3 - <<'END'
import zipfile
with zipfile.ZipFile('a.docx', 'w', zipfile.ZIP_DEFLATED) as z:
    z.comment = b'kept'
    z.writestr('[Content_Types].xml', '<Types/>')
    z.writestr('word/document.xml', '<w:t>old</w:t>' * 50)
    image = zipfile.ZipInfo('word/media/a.png')
    image.create_system = 0
    z.writestr(image, bytes(range(256)))
END
        unzip -q a.docx word/document.xml; sed -i s/old/new/g word/document.xml
        zip -q a.docx word/document.xml
        python3 -m zipfile -e a.docx out; command -p unzip -Z1 a.docx; unzip -z a.docx; rm a.docx"#;
    check_scripts(&dir().join("cases"), &[script.into()], ours());
}
