//! Rewriting what jaq would evaluate differently from jq.
//!
//! Names that start with `!` or `$!` can't be spelled in a program, so they hide none of its own.

use std::mem;

use jaq_core::{
    load::{
        lex::{StrPart, Tok, Token},
        parse::{BinaryOp, Pattern},
    },
    ops::Math,
    path::{Opt, Part},
};

use super::tree::{Term, children, walk};

const REMAINDER: &str = "!%";

/// In jaq `%` binds more tightly than `*` and `/`, and `//` more tightly than an assignment. Its tree
/// no longer shows parentheses, so the tokens get marks by which [`rewrite`] puts both right:
/// `a % b` is parsed as `a / MARK / b`, and `(a // b)` as `(a // b | .)`.
pub(super) fn mark(tokens: &mut Vec<Token<&str>>) {
    let has_alternative = tokens.iter().any(|token| token.0 == "//");
    for mut token in mem::take(tokens) {
        mark_within(&mut token);
        match token.0 {
            "%" => tokens.extend([
                Token("/", Tok::Sym),
                Token(REMAINDER, Tok::Var),
                Token("/", Tok::Sym),
            ]),
            ")" if has_alternative => {
                tokens.extend([Token("|", Tok::Sym), Token(".", Tok::Sym), token])
            }
            _ => tokens.push(token),
        }
    }
}

fn mark_within(token: &mut Token<&str>) {
    match &mut token.1 {
        Tok::Block(tokens) => mark(tokens),
        Tok::Str(parts) => {
            for part in parts {
                if let StrPart::Term(token) = part {
                    mark_within(token);
                }
            }
        }
        _ => {}
    }
}

pub(super) fn rewrite(term: &mut Term<'_>) {
    walk(term, &mut |term| *term = rewrite_one(mem::take(term)));
}

fn rewrite_one(term: Term<'_>) -> Term<'_> {
    match term {
        Term::BinOp(left, operator, right) => binary(*left, operator, *right),
        Term::Str(format, parts) => interpolation(format, parts),
        Term::Obj(entries) => object(entries),
        // The state is the last value of the update, or null.
        Term::Fold("reduce", source, pattern, mut arguments) => {
            if let [_, update] = &mut arguments[..] {
                *update = Term::Call("!last", vec![mem::take(update)]);
            }
            Term::Fold("reduce", source, pattern, arguments)
        }
        Term::Fold("foreach", source, pattern, mut arguments) => {
            if let [initial, update, extract @ ..] = &mut arguments[..]
                && extract.len() < 2
                && !is_single(update)
            {
                let extract = extract.first_mut().map_or(Term::Id, mem::take);
                return foreach(*source, pattern, [mem::take(initial), mem::take(update), extract]);
            }
            Term::Fold("foreach", source, pattern, arguments)
        }
        Term::Def(mut definitions, body) => {
            for definition in &mut definitions {
                let check = Term::Call("!check_depth", Vec::new());
                definition.body =
                    operation(check, BinaryOp::Pipe(None), mem::take(&mut definition.body));
            }
            Term::Def(definitions, body)
        }
        other => other,
    }
}

fn binary<'a>(mut left: Term<'a>, operator: BinaryOp<&'a str>, mut right: Term<'a>) -> Term<'a> {
    let bound = || Term::Var("$!right");
    let assigns = matches!(
        operator,
        BinaryOp::Assign | BinaryOp::Update | BinaryOp::UpdateAlt | BinaryOp::UpdateMath(_)
    );
    match operator {
        _ if assigns && let Term::BinOp(first, BinaryOp::Alt, target) = &mut left => {
            operation(mem::take(first), BinaryOp::Alt, binary(mem::take(target), operator, right))
        }
        _ if assigns && let Term::BinOp(value, BinaryOp::Alt, last) = &mut right => {
            operation(binary(left, operator, mem::take(value)), BinaryOp::Alt, mem::take(last))
        }
        BinaryOp::Math(Math::Div)
            if let Term::BinOp(dividend, _, mark) = &mut left
                && let Term::Var(REMAINDER) = **mark =>
        {
            binary(mem::take(dividend), BinaryOp::Math(Math::Rem), right)
        }
        // jq evaluates the right side first, which shows unless the left has exactly one value.
        BinaryOp::Math(_) | BinaryOp::Cmp(_) if !is_single(&mut left) && !is_constant(&right) => {
            bind(right, "$!right", operation(left, operator, bound()))
        }
        BinaryOp::Update => modify(left, right),
        BinaryOp::Assign => bind(right, "$!right", modify(left, bound())),
        BinaryOp::UpdateAlt => {
            bind(right, "$!right", modify(left, operation(Term::Id, BinaryOp::Alt, bound())))
        }
        BinaryOp::UpdateMath(math) => {
            bind(right, "$!right", modify(left, operation(Term::Id, BinaryOp::Math(math), bound())))
        }
        _ => operation(left, operator, right),
    }
}

/// In jq the state is the last value of the update, or null. jaq would go on from each of its values.
fn foreach<'a>(
    source: Term<'a>,
    pattern: Pattern<&'a str>,
    [initial, update, extract]: [Term<'a>; 3],
) -> Term<'a> {
    let pipe = |left, right| operation(left, BinaryOp::Pipe(None), right);
    let old = pipe(Term::Var("$!state"), Term::Call("!take", Vec::new()));
    let new = pipe(update, Term::Call("!store", vec![Term::Var("$!state")]));
    let steps = operation(source, BinaryOp::Pipe(Some(pattern)), pipe(old, pipe(new, extract)));
    let body = bind(Term::Id, "$!state", pipe(Term::Var("$!input"), steps));
    bind(Term::Id, "$!input", pipe(initial, Term::Call("!with_state", vec![body])))
}

/// jq finds all paths before it changes any, where jaq changes values as it meets them.
fn modify<'a>(target: Term<'a>, change: Term<'a>) -> Term<'a> {
    let paths = Term::Arr(Some(Box::new(Term::Call("!path", vec![target]))));
    Term::Call("!modify", vec![paths, change])
}

/// As with operators, the outer loop is over the last part. Parts beyond the eighth are left in
/// jaq's order.
fn interpolation<'a>(
    format: Option<&'a str>,
    mut parts: Vec<StrPart<&'a str, Term<'a>>>,
) -> Term<'a> {
    const NAMES: [&str; 8] = ["$!1", "$!2", "$!3", "$!4", "$!5", "$!6", "$!7", "$!8"];
    let terms = parts.iter_mut().filter_map(|part| match part {
        StrPart::Term(term) => Some(term),
        _ => None,
    });
    let mut terms: Vec<_> = terms.collect();
    if terms.len() < 2 || terms.iter_mut().all(|term| is_single(term)) {
        return Term::Str(format, parts);
    }
    let take = |(term, name)| (mem::replace(term, Term::Var(name)), name);
    let bindings: Vec<_> = terms.into_iter().zip(NAMES).map(take).collect();
    let mut term = Term::Str(format, parts);
    for (source, name) in bindings {
        term = bind(source, name, term);
    }
    term
}

/// jaq would drop an error in one entry if a later entry has no value.
fn object<'a>(mut entries: Vec<(Term<'a>, Option<Term<'a>>)>) -> Term<'a> {
    let may_be_empty = |(_, value): &mut (_, Option<Term>)| !value.as_mut().is_none_or(is_single);
    let Some(last @ 1..) = entries.iter_mut().rposition(may_be_empty) else {
        return Term::Obj(entries);
    };
    let rest = Term::Obj(entries.split_off(last));
    bind(object(entries), "$!left", operation(Term::Var("$!left"), BinaryOp::Math(Math::Add), rest))
}

/// Whether `term` plainly yields one value or an error.
fn is_single(term: &mut Term<'_>) -> bool {
    let is_plain =
        |step: &(_, _)| !matches!(step, (Part::Range(None, None), _) | (_, Opt::Optional));
    match term {
        Term::Arr(_) => true,
        Term::Path(_, path) if !path.0.iter().all(is_plain) => false,
        Term::Recurse | Term::Call(..) | Term::Fold(..) | Term::TryCatch(..) | Term::Break(_) => {
            false
        }
        Term::BinOp(_, BinaryOp::Comma, _) => false,
        _ => children(term).into_iter().all(is_single),
    }
}

fn is_constant(term: &Term<'_>) -> bool {
    match term {
        Term::Str(_, parts) => !parts.iter().any(|part| matches!(part, StrPart::Term(_))),
        _ => matches!(term, Term::Id | Term::Num(_) | Term::Var(_)),
    }
}

fn bind<'a>(source: Term<'a>, name: &'a str, body: Term<'a>) -> Term<'a> {
    operation(source, BinaryOp::Pipe(Some(Pattern::Var(name))), body)
}

fn operation<'a>(left: Term<'a>, operator: BinaryOp<&'a str>, right: Term<'a>) -> Term<'a> {
    Term::BinOp(Box::new(left), operator, Box::new(right))
}
