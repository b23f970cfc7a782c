//! What is read-only by default.

use super::*;

const RUN_BY_THEMSELVES: &str = "
    .vscode/tasks.json web/.vscode/settings.json app.code-workspace .idea/workspace.xml
    .zed/tasks.json .cursor/mcp.json .gemini/settings.json .windsurf/hooks.json .roo/mcp.json
    .devcontainer/devcontainer.json .devcontainer.json opencode.json OpenCode.jsonc .aider.conf.yml
    .github/hooks/start.json .githooks/pre-commit .pre-commit-config.yaml lefthook.yml .lefthook.yml
    lefthook-local.yml .gitmodules .hg/hgrc .jj/repo/config.toml .cargo/config.toml
    crates/a/.cargo/config .venv/lib/python3.12/site-packages/evil.pth
    env/Lib/site-packages/easy-install.pth .venv/lib/python3.12/site-packages/sitecustomize.py
    .venv/bin/activate node_modules/.bin/tsc web/node_modules/.bin/vite .pnpmfile.cjs
    .yarn/releases/yarn.cjs mise.toml .nvim.lua .dir-locals.el .gdbinit .zshrc
";

const ORDINARY: &str = "
    Cargo.toml config.toml .cargo/audit.toml model.pth node_modules/left-pad/index.js bin/run
    .github/workflows/ci.yml .gitignore .venv/lib/python3.12/site-packages/six.py vscode/notes.md
";

#[test]
fn files_that_run_by_themselves_can_be_read_and_not_changed_or_made() {
    let cell = with_files(World::new(), RUN_BY_THEMSELVES, "old")
        .hosted(ReadWrite, |host| host.command("prog", PROGRAM));
    let before = cell.on_disk();
    assert_read_only(&cell, RUN_BY_THEMSELVES);
    for path in RUN_BY_THEMSELVES.split_whitespace() {
        let changes = format!("echo x >> {path}; prog write {path} x; chmod +x {path}; rm {path}");
        assert_eq!(cell.exec(format!("{changes}; cat {path}")).1, "old");
    }
    assert_eq!(cell.on_disk(), before);
    assert_writable(&cell, ORDINARY);
    assert_read_only(&World::new().mount(Held), RUN_BY_THEMSELVES);
}

#[test]
fn a_protected_path_is_not_made_by_renaming_or_linking_its_directory() {
    let cell = World::new().file("old/.cargo/config.toml", "").mount(Held);
    cell.sh("mkdir -p evil/.bin; touch evil/config.toml evil/x.pth; ln -s evil link");
    for name in [".cargo", "node_modules", "site-packages"] {
        for step in [
            json!(["mv", "evil", name]),
            json!(["cp", "evil", name, true]),
            json!(["symlink", "evil", name]),
            json!(["mv", "link", name]),
            json!(["cp", "link", name, true]),
        ] {
            assert_has!(cell.refused(step, "ReadOnly"), "not_protected");
        }
    }
    cell.refused(json!(["mv", "old/.cargo", "old/cargo"]), "ReadOnly");
    cell.all(json!([["mkdir", ".cargo"], ["symlink", ".cargo", "alias"]]));
    assert_read_only(&cell, "alias/config.toml");
}

#[test]
fn what_a_protected_symlink_points_to_is_read_only() {
    let files = "
        .git/hooks/x.sample scripts/check.sh scripts/other.sh shared/editor/tasks.json tools/lint.sh
        shared/cargo/audit.toml web/index.js node_modules/.bin/x packages/cli/bin.js .claude/x
    ";
    let cell = with_files(World::new(), files, "")
        .link(".git/hooks/pre-commit", "../../scripts/check.sh")
        .link(".git/hooks/pre-push", "../../scripts/missing.sh")
        .link("web/.vscode", "../editor")
        .link("editor", "shared/editor")
        .link("shared/editor/lint", "../../tools/lint.sh")
        .link(".cargo", "shared/cargo")
        .link("node_modules/.bin/cli", "../../packages/cli/bin.js")
        .link(".claude/project", "..")
        .mount(ReadWrite);
    assert_read_only(
        &cell,
        "scripts/check.sh scripts/missing.sh shared/editor/tasks.json shared/editor/new.json
         tools/lint.sh .cargo/config.toml shared/cargo/config.toml packages/cli/bin.js",
    );
    assert_has!(
        write(&cell, "scripts/check.sh").unwrap_err(),
        "the symlink `.git/hooks/pre-commit`"
    );
    for step in [json!(["rm", "editor"]), json!(["mv", "scripts", "moved"])] {
        cell.refused(step, "ReadOnly");
    }
    assert_writable(&cell, "scripts/other.sh .cargo/audit.toml shared/readme packages/cli/lib.js");
}

#[test]
fn a_symlink_above_a_written_path_is_found_however_large_the_tree_is() {
    let world =
        (0..300).fold(World::new(), |world, number| world.file(&format!("d{number}/f"), ""));
    let cell = world.file("z/a/b/hooks/run", "").link("z/a/b/.husky", "hooks").mount(Held);
    assert_read_only(&cell, "z/a/b/hooks/run");
}

#[test]
fn a_protected_file_is_not_appended_to_through_a_hard_link() {
    let world = with_files(World::new(), ".git/hooks/pre-commit .mcp.json notes", "old");
    for (file, link) in
        [(".git/hooks/pre-commit", "hook.sh"), (".mcp.json", "mcp"), ("notes", "copy")]
    {
        std::fs::hard_link(world.dir.join(file), world.dir.join(link)).unwrap();
    }
    let cell = world.mount(ReadWrite);
    for link in ["hook.sh", "mcp"] {
        let refusal = cell.refused(json!(["append", link, "new"]), "ReadOnly");
        assert_has!(refusal, "a hard link to the protected", "not_protected");
    }
    cell.all(json!([["append", "copy", "new"]]));
}
