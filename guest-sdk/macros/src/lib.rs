//! The `#[tool]` attribute. Use it through `toolcell-sdk`, where it is documented.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{
    Attribute, Error, Expr, ExprArray, FnArg, ItemFn, Lit, LitStr, Meta, Pat, Result,
    ext::IdentExt, meta::ParseNestedMeta, spanned::Spanned,
};

/// Makes a function a tool.
#[proc_macro_attribute]
pub fn tool(
    options: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let mut parsed = Options::default();
    let parser = syn::meta::parser(|option| parsed.set(&option));
    syn::parse_macro_input!(options with parser);
    let function = syn::parse_macro_input!(item as ItemFn);
    expand(parsed, function).unwrap_or_else(Error::into_compile_error).into()
}

#[derive(Default)]
struct Options {
    name: Option<LitStr>,
    read_only: bool,
    files: Option<LitStr>,
    stores: Vec<Expr>,
    hosts: Vec<Expr>,
    connections: Vec<Expr>,
    tools: Vec<Expr>,
    commands: Vec<Expr>,
}

impl Options {
    fn set(&mut self, option: &ParseNestedMeta<'_>) -> Result<()> {
        let list =
            || Ok::<_, Error>(option.value()?.parse::<ExprArray>()?.elems.into_iter().collect());
        match option.path.require_ident()?.to_string().as_str() {
            "name" => self.name = Some(option.value()?.parse()?),
            "read_only" => self.read_only = true,
            "files" => self.files = Some(option.value()?.parse()?),
            "stores" => self.stores = list()?,
            "hosts" => self.hosts = list()?,
            "connections" => self.connections = list()?,
            "tools" => self.tools = list()?,
            "commands" => self.commands = list()?,
            _ => {
                return Err(
                    option.error("expected `read_only`, `files`, `stores`, `hosts`, `connections`, `tools`, `commands` or `name`")
                );
            }
        }
        Ok(())
    }

    fn files(&self) -> Result<String> {
        let Some(files) = &self.files else { return Ok("none".into()) };
        match files.value().as_str() {
            "write" if self.read_only => {
                Err(Error::new(files.span(), "a `read_only` tool can't write files"))
            }
            "none" | "read" | "write" => Ok(files.value()),
            _ => Err(Error::new(files.span(), r#"expected "none", "read" or "write""#)),
        }
    }
}

fn expand(options: Options, mut function: ItemFn) -> Result<TokenStream> {
    let signature = &mut function.sig;
    if signature.asyncness.is_some() || !signature.generics.params.is_empty() {
        return Err(Error::new(signature.span(), "a tool can't be async or generic"));
    }
    let description = description(&function.attrs).ok_or_else(|| {
        Error::new(
            signature.ident.span(),
            "a tool needs a doc comment: it is all that a model has to go by",
        )
    })?;
    let (fields, names): (Vec<_>, Vec<_>) =
        signature.inputs.iter_mut().map(field).collect::<Result<_>>()?;

    let ident = &signature.ident;
    let name = options.name.as_ref().map_or_else(|| ident.unraw().to_string(), LitStr::value);
    let files = options.files()?;
    let Options { read_only, stores, hosts, connections, tools, commands, .. } = options;
    let run = quote_spanned!(signature.output.span()=>
        ::toolcell_sdk::IntoOutput::into_output(#ident(#(_arguments.#names),*))
    );
    let arguments = syn::Ident::new("_arguments", signature.output.span());
    Ok(quote! {
        #function

        const _: () = {
            use ::toolcell_sdk::__private as __toolcell;

            #[derive(__toolcell::serde::Deserialize, __toolcell::schemars::JsonSchema)]
            #[serde(crate = "__toolcell::serde", deny_unknown_fields)]
            #[schemars(crate = "__toolcell::schemars")]
            struct __Arguments { #(#fields),* }

            static __TOOL: __toolcell::Tool = __toolcell::Tool {
                name: #name,
                description: #description,
                read_only: #read_only,
                files: #files,
                stores: &[#(#stores),*],
                hosts: &[#(#hosts),*],
                connections: &[#(#connections),*],
                tools: &[#(#tools),*],
                commands: &[#(#commands),*],
                position: (file!(), line!()),
                schema: __toolcell::schema::<__Arguments>,
                run: |json| __toolcell::run(json, |#arguments: __Arguments| #run),
            };

            // The linker collects constructors, so the plugin needs no list of its tools.
            #[used]
            #[cfg_attr(target_arch = "wasm32", unsafe(link_section = ".init_array"))]
            static __REGISTER: extern "C" fn() = {
                extern "C" fn register() {
                    __toolcell::register(&__TOOL);
                }
                register
            };
        };
    })
}

/// Turns a parameter into a field, moving over the attributes that a parameter can't have.
fn field(parameter: &mut FnArg) -> Result<(TokenStream, syn::Ident)> {
    let span = parameter.span();
    let FnArg::Typed(parameter) = parameter else {
        return Err(Error::new(span, "a tool can't take `self`"));
    };
    let Pat::Ident(name) = &*parameter.pat else {
        return Err(Error::new(
            span,
            "a tool's parameter needs a plain name, by which the model passes it",
        ));
    };
    let description =
        description(&parameter.attrs).map(|text| quote!(#[schemars(description = #text)]));
    parameter.attrs.retain(|attribute| !attribute.path().is_ident("doc"));
    let for_field = |attribute: &mut Attribute| {
        ["serde", "schemars"].iter().any(|name| attribute.path().is_ident(name))
    };
    let attributes: Vec<_> = parameter.attrs.extract_if(.., for_field).collect();
    let (name, ty) = (&name.ident, &parameter.ty);
    Ok((quote!(#description #(#attributes)* #name: #ty), name.clone()))
}

/// A doc comment, without the line breaks that only wrap the source.
fn description(attributes: &[Attribute]) -> Option<String> {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => match &doc.value {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
            _ => None,
        },
        _ => None,
    });
    let (mut text, mut in_code, mut wraps) = (String::new(), false, false);
    for line in lines {
        let line = line.strip_prefix(' ').unwrap_or(&line);
        let fence = line.starts_with("```");
        let verbatim = in_code || fence || line.is_empty();
        let item = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
        let starts_item = ["- ", "* ", ". ", "|", "#"].iter().any(|mark| item.starts_with(mark));
        let joins = wraps && !verbatim && !starts_item;
        text.push(if joins { ' ' } else { '\n' });
        text.push_str(if joins { line.trim_start() } else { line });
        (in_code, wraps) = (in_code != fence, !verbatim);
    }
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use syn::parse_quote;

    use super::*;

    #[test]
    fn a_description_is_unwrapped_but_keeps_its_structure() {
        let function: ItemFn = parse_quote! {
            /// One
            /// sentence.
            ///
            /// - an item
            ///   that wraps
            /// - another
            /// ```
            /// a
            /// b
            /// ```
            fn f() {}
        };
        let expected = "One sentence.\n\n- an item that wraps\n- another\n```\na\nb\n```";
        assert_eq!(description(&function.attrs).unwrap(), expected);
    }

    #[test]
    fn mistakes_are_explained() {
        let error = |options, function| expand(options, function).unwrap_err().to_string();
        assert!(
            error(
                Options::default(),
                parse_quote!(
                    fn f() {}
                )
            )
            .contains("doc comment")
        );
        let both =
            Options { read_only: true, files: Some(parse_quote!("write")), ..Options::default() };
        assert!(
            error(
                both,
                parse_quote!(
                    #[doc = "F."]
                    fn f() {}
                )
            )
            .contains("can't write")
        );
    }
}
