//! The names and paths that are hidden or protected unless the config says otherwise.
//!
//! A glob here is a whole name, `prefix*` or `*suffix`. Any other would be compiled to a regular
//! expression at every start.

/// These are hidden, whatever they hold.
pub(super) const HIDDEN: &str = "
    .secrets secrets.json secrets.toml secrets.yaml secrets.yml
    .netrc _netrc .git-credentials .config/git/credentials .config/gh/hosts.yml
    .npmrc .yarnrc.yml .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials
    .composer/auth.json .m2/settings.xml .gradle/gradle.properties .sentryclirc
    .aws .azure .oci .config/gcloud .boto .s3cfg .config/rclone
    credentials.json application_default_credentials.json client_secret.json client_secrets.json
    service-account.json service_account.json serviceAccountKey.json
    .kube kubeconfig *.kubeconfig .docker/config.json .dockercfg
    *.tfstate *.tfstate.backup terraform.tfstate* terraform.tfvars *.auto.tfvars
    .terraformrc credentials.tfrc.json .vault-token .vault_pass .vault_pass.txt
    .pgpass .my.cnf .htpasswd .bash_history .zsh_history
    .ssh .gnupg id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk
    *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx master.key config/credentials/*.key
    .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .huggingface/token
";

/// These are hidden, unless the name says that the file is a template.
pub(super) const HIDDEN_UNLESS_TEMPLATE: &str = ".env* *.env .dev.vars*";

/// These are hidden if they hold a private key.
pub(super) const HIDDEN_IF_PRIVATE_KEY: &str =
    "*.pem *.key *.p8 *.der *.asc id_rsa* id_ecdsa* id_ed25519* *_rsa *_ed25519 *_key";

/// These are read-only, because a program of the host runs them, or runs what they name.
pub(super) const PROTECTED: &str = "
    .git .gitmodules .gitconfig .hg .jj .sl
    .githooks .git-hooks .husky .huskyrc* .overcommit.yml prek.toml
    .pre-commit-config.yaml .pre-commit-config.yml
    lefthook.yml lefthook.yaml lefthook.toml lefthook.json lefthook-local* .lefthook*
    .vscode *.code-workspace .idea .fleet .zed .helix *.sublime-project .dir-locals.el
    .vim .vimrc .lvimrc .exrc .nvimrc .nvim.lua .lazy.lua
    .devcontainer .devcontainer.json .gitpod.yml
    .mcp.json .claude .claude.json .codex .cursor .gemini .windsurf .continue .roo .kiro .kilocode
    .amazonq .qwen .junie .trae .opencode opencode.json opencode.jsonc .aider.conf.yml
    .clinerules/hooks .github/hooks
    .envrc .direnv mise.toml .mise.toml mise.local.toml .mise.local.toml
    .profile .bashrc .bash_profile .bash_login .zshrc .zshenv .zprofile .config/fish
    .gdbinit .lldbinit .Rprofile .cargo/config .cargo/config.toml .mvn/extensions.xml
    node_modules/.bin .yarnrc .yarn/plugins .yarn/releases .pnpmfile.cjs
    site-packages/*.pth dist-packages/*.pth sitecustomize.py usercustomize.py pyvenv.cfg
    .venv/bin venv/bin
";

/// The defaults for a store's directory and for attachments. Their files are named after keys and
/// uploads, so a `credentials.json` there is one that was handed over on purpose.
pub(super) const HIDDEN_IN_OWN: &str = ".env .env.local";
pub(super) const PROTECTED_IN_OWN: &str = ".git .husky .claude .codex .mcp.json";

/// Whether a folded name is like `.env.example` or `sample.env`.
pub(super) fn is_template(name: &str) -> bool {
    let stem = name.strip_suffix(".env").unwrap_or(name);
    ["example", "sample", "template"].iter().any(|word| stem.ends_with(word))
}
