//! Compiling a filter, with the definitions that it uses.

mod library;
mod literals;
mod rewrite;
mod tree;

use jaq_core::{
    Compiler, Filter,
    compile::Undefined,
    load::{
        Arena, File, Lexer, Loader, Parser,
        lex::Token,
        parse::{Def, Term},
    },
};

use crate::builtins::{self, Jq};

/// The filter becomes a definition, since jaq has no other way to take a tree that is changed.
const MAIN: &str = "_main";

/// `variables` are the names of the global variables, each with its `$`.
pub(crate) fn compile(source: &str, variables: &[String]) -> Result<Filter<Jq>, String> {
    let source = literals::respell(source);
    let mut main = parse(&source)?;
    rewrite::rewrite(&mut main);
    let mut definitions = library::used_by(&mut main);
    definitions.push(Def { name: MAIN, args: Vec::new(), body: main });

    let arena = Arena::default();
    let modules = Loader::new(definitions).load(&arena, File { code: MAIN, path: () });
    let compiled = Compiler::default()
        .with_funs(builtins::all())
        .with_global_vars(variables.iter().map(String::as_str))
        .compile(modules.expect("a name is a valid program"));
    compiled.map_err(|errors| {
        let undefined = errors.into_iter().flat_map(|(_, errors)| errors);
        let messages = undefined.map(|(name, what)| match what {
            Undefined::Filter(arity) => format!("{name}/{arity} is not defined"),
            _ => format!("the {} {name} is not defined", what.as_str()),
        });
        messages.collect::<Vec<_>>().join("; ")
    })
}

fn parse(source: &str) -> Result<Term<&str>, String> {
    let mut tokens = Lexer::new(source)
        .lex()
        .map_err(|errors| syntax_error(source, errors[0].0.as_str(), Some(errors[0].1)))?;
    rewrite::mark(&mut tokens);
    Parser::new(&tokens).parse(|parser| parser.term()).map_err(|errors| {
        let (expected, found) = &errors[0];
        syntax_error(source, expected.as_str(), found.map(|Token(text, _)| *text))
    })
}

fn syntax_error(source: &str, expected: &str, found: Option<&str>) -> String {
    let offset = found.and_then(|found| found.as_ptr().addr().checked_sub(source.as_ptr().addr()));
    let (before, after) = offset.and_then(|at| source.split_at_checked(at)).unwrap_or((source, ""));
    let line = before.matches('\n').count() + 1;
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = after.lines().next().unwrap_or_default();
    let indent = before.replace(|character| character != '\t', " ");
    format!("syntax error at line {line}: expected {expected}\n    {before}{after}\n    {indent}^")
}
