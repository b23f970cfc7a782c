//! What the checks need to know of a crate's source files.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use proc_macro2::{TokenStream, TokenTree};
use syn::{
    Attribute, Item, Meta, Type, UseTree,
    visit::{self, Visit},
};

use crate::{Result, order::Uses};

pub(crate) struct Crate {
    src: PathBuf,
    pub(crate) files: Vec<File>,
}

/// One source file, without its tests.
#[derive(Default)]
pub(crate) struct File {
    pub(crate) path: PathBuf,
    /// The types that it defines.
    pub(crate) defined: BTreeSet<String>,
    /// The types that it gives methods of their own, not those of a trait.
    pub(crate) implemented: BTreeSet<String>,
    pub(crate) uses_sqlite: bool,
    pub(crate) hides_items: bool,
    /// The path of the module that is being visited, from the crate's root.
    module: Vec<String>,
    /// The names that it takes from the crate's root.
    root_names: BTreeSet<String>,
    /// For the root file, the module that each imported name comes from.
    imports: BTreeMap<String, String>,
}

impl Crate {
    pub(crate) fn read(dir: &Path) -> Result<Self> {
        let src = dir.join("src");
        let mut files = Vec::new();
        let mut pending = vec![src.clone()];
        while let Some(path) = pending.pop() {
            if path.file_stem().is_some_and(|stem| stem == "tests" || stem == "testing") {
                continue;
            }
            if path.is_dir() {
                for entry in fs::read_dir(path)? {
                    pending.push(entry?.path());
                }
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                files.push(File::read(&src, path)?);
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Self { src, files })
    }

    pub(crate) fn module_uses(&self) -> Uses {
        let mut uses = Uses::new();
        // The top-level module of each name at the crate's root, which may be a re-export.
        let mut homes = BTreeMap::new();
        for file in &self.files {
            homes.extend(&file.imports);
            if let Some(module) = file.module.first() {
                homes.insert(module, module);
                uses.entry(module.clone()).or_default();
            }
        }
        for file in &self.files {
            let Some(module) = file.module.first() else { continue };
            for &used in file.root_names.iter().filter_map(|name| homes.get(name)) {
                if used != module && uses.contains_key(used) {
                    let place = file.path.strip_prefix(&self.src).unwrap_or(&file.path);
                    uses.entry(module.clone()).or_default().insert(used.clone(), place.into());
                }
            }
        }
        uses
    }
}

impl File {
    fn read(src: &Path, path: PathBuf) -> Result<Self> {
        let syntax = syn::parse_file(&fs::read_to_string(&path)?)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        let inside = path.strip_prefix(src)?.with_extension("");
        let mut module: Vec<String> =
            inside.iter().map(|part| part.to_string_lossy().into()).collect();
        if module == ["lib"] || module == ["main"] || inside.ends_with("mod") {
            module.pop();
        }
        let mut file = Self { path, module, ..Self::default() };
        file.visit_file(&syntax);
        Ok(file)
    }

    fn note_path(&mut self, path: &[String]) {
        let supers = path.iter().take_while(|segment| *segment == "super").count();
        match path {
            [first, ..] if first == "rusqlite" => self.uses_sqlite = true,
            [first, name, ..] if first == "crate" => self.root_names.extend([name.clone()]),
            _ if supers == self.module.len() => self.root_names.extend(path.get(supers).cloned()),
            _ => {}
        }
    }

    fn note_use(&mut self, prefix: &[String], tree: &UseTree) {
        let joined = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (path, name) = match tree {
            UseTree::Path(path) => return self.note_use(&joined(&path.ident), &path.tree),
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.note_use(prefix, tree));
            }
            UseTree::Glob(_) => return self.note_path(prefix),
            UseTree::Name(name) => (joined(&name.ident), &name.ident),
            UseTree::Rename(rename) => (joined(&rename.ident), &rename.rename),
        };
        self.note_path(&path);
        if self.module.is_empty()
            && let Some(home) = path.iter().find(|part| *part != "crate" && *part != "self")
        {
            self.imports.insert(name.to_string(), home.clone());
        }
    }

    /// A macro's input is not parsed, so its paths are found as names with `::` between them.
    fn note_tokens(&mut self, tokens: TokenStream) {
        let mut path = Vec::new();
        let mut colons = 0;
        for token in tokens {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) => {
                    if colons != 2 {
                        path.clear();
                    }
                    path.push(name.to_string());
                    self.note_path(&path);
                }
                TokenTree::Group(group) => self.note_tokens(group.stream()),
                _ => {}
            }
            colons = 0;
        }
    }
}

impl Visit<'_> for File {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(item) if has(&item.attrs, "cfg", "test") => {}
            Item::Impl(item) if has(&item.attrs, "cfg", "test") => {}
            Item::Mod(item) => {
                self.module.push(item.ident.to_string());
                visit::visit_item_mod(self, item);
                self.module.pop();
            }
            _ => visit::visit_item(self, item),
        }
        match item {
            Item::Use(item) => self.note_use(&[], &item.tree),
            Item::Struct(item) => self.defined.extend([item.ident.to_string()]),
            Item::Enum(item) => self.defined.extend([item.ident.to_string()]),
            Item::Impl(item) if item.trait_.is_none() && !has(&item.attrs, "cfg", "test") => {
                if let Type::Path(own) = &*item.self_ty {
                    let name = own.path.segments.last();
                    self.implemented.extend(name.map(|name| name.ident.to_string()));
                }
            }
            _ => {}
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Vec<String> = path.segments.iter().map(|part| part.ident.to_string()).collect();
        self.note_path(&names);
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.note_tokens(call.tokens.clone());
        visit::visit_macro(self, call);
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        self.hides_items |= has(std::slice::from_ref(attribute), "doc", "hidden");
    }
}

/// Whether one of the attributes is `#[name(…)]` with `word` inside it.
fn has(attributes: &[Attribute], name: &str, word: &str) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident(name) => {
            list.tokens.to_string().split(|c: char| !c.is_alphanumeric()).any(|own| own == word)
        }
        _ => false,
    })
}
