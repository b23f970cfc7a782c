//! Walking jaq's syntax trees.

use jaq_core::{
    load::{
        lex::StrPart,
        parse::{BinaryOp, Pattern},
    },
    path::Part,
};

pub(super) type Term<'a> = jaq_core::load::parse::Term<&'a str>;

/// Calls `visit` with every term within `term`, innermost first, and then with `term` itself.
pub(super) fn walk<'a>(term: &mut Term<'a>, visit: &mut dyn FnMut(&mut Term<'a>)) {
    for child in children(term) {
        walk(child, visit);
    }
    visit(term);
}

pub(super) fn children<'t, 'a>(term: &'t mut Term<'a>) -> Vec<&'t mut Term<'a>> {
    let mut children = Vec::new();
    match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Var(_) | Term::Break(_) => {}
        Term::Str(_, parts) => children.extend(parts.iter_mut().filter_map(|part| match part {
            StrPart::Term(term) => Some(term),
            _ => None,
        })),
        Term::Arr(items) => children.extend(items.as_deref_mut()),
        Term::Obj(entries) => {
            for (key, value) in entries {
                children.push(key);
                children.extend(value);
            }
        }
        Term::Neg(inner) | Term::Label(_, inner) => children.push(inner),
        Term::BinOp(left, operator, right) => {
            children.extend([&mut **left, right]);
            if let BinaryOp::Pipe(Some(pattern)) = operator {
                add_keys(pattern, &mut children);
            }
        }
        Term::Fold(_, source, pattern, arguments) => {
            children.push(source);
            add_keys(pattern, &mut children);
            children.extend(arguments);
        }
        Term::TryCatch(body, handler) => {
            children.push(body);
            children.extend(handler.as_deref_mut());
        }
        Term::IfThenElse(branches, otherwise) => {
            children.extend(branches.iter_mut().flat_map(|(condition, body)| [condition, body]));
            children.extend(otherwise.as_deref_mut());
        }
        Term::Def(definitions, body) => {
            children.extend(definitions.iter_mut().map(|definition| &mut definition.body));
            children.push(body);
        }
        Term::Call(_, arguments) => children.extend(arguments),
        Term::Path(start, path) => {
            children.push(start);
            for (part, _) in &mut path.0 {
                match part {
                    Part::Index(index) => children.push(index),
                    Part::Range(from, to) => children.extend(from.iter_mut().chain(to)),
                }
            }
        }
    }
    children
}

fn add_keys<'t, 'a>(pattern: &'t mut Pattern<&'a str>, keys: &mut Vec<&'t mut Term<'a>>) {
    match pattern {
        Pattern::Var(_) => {}
        Pattern::Arr(items) => items.iter_mut().for_each(|item| add_keys(item, keys)),
        Pattern::Obj(entries) => {
            for (key, value) in entries {
                keys.push(key);
                add_keys(value, keys);
            }
        }
    }
}
