//! The commands of uutils that need its regular expressions.

toolcell_uutils::main! {
    "expr" => uu_expr,
    "ptx" => uu_ptx,
}
