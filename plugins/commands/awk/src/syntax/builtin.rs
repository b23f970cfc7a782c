//! The names and parameters of the built-in functions.

/// What a built-in function makes of an argument.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parameter {
    Scalar,
    /// A scalar, except that `/…/` stands for itself.
    Regex,
    Array,
    /// A scalar or an array.
    Any,
}

macro_rules! builtins {
    ($($name:literal $builtin:ident $counts:pat, [$($parameter:ident)*];)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Builtin {
            $($builtin),*
        }

        impl Builtin {
            pub(super) fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$builtin),)*
                    _ => None,
                }
            }

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$builtin => $name),*
                }
            }

            pub(super) fn accepts(self, count: usize) -> bool {
                match self {
                    $(Self::$builtin => matches!(count, $counts)),*
                }
            }

            pub(crate) fn parameter(self, index: usize) -> Parameter {
                let listed: &[Parameter] = match self {
                    $(Self::$builtin => &[$(Parameter::$parameter),*]),*
                };
                listed.get(index).copied().unwrap_or(Parameter::Scalar)
            }
        }
    };
}

// The name, the number of arguments, and the parameters up to the last that is not a scalar.
builtins! {
    "and" And 2.., [];
    "asort" Asort 1..=3, [Array Array];
    "asorti" Asorti 1..=3, [Array Array];
    "atan2" Atan2 2, [];
    "close" Close 1, [];
    "compl" Compl 1, [];
    "cos" Cos 1, [];
    "exp" Exp 1, [];
    "fflush" Fflush 0..=1, [];
    "gensub" Gensub 3..=4, [Regex];
    "gsub" Gsub 2..=3, [Regex];
    "index" Index 2, [];
    "int" Int 1, [];
    "isarray" Isarray 1, [Any];
    "length" Length 0..=1, [Any];
    "log" Log 1, [];
    "lshift" Lshift 2, [];
    "match" Match 2..=3, [Scalar Regex Array];
    "mktime" Mktime 1..=2, [];
    "or" Or 2.., [];
    "patsplit" Patsplit 2..=4, [Scalar Array Regex Array];
    "rand" Rand 0, [];
    "rshift" Rshift 2, [];
    "sin" Sin 1, [];
    "split" Split 2..=4, [Scalar Array Regex Array];
    "sprintf" Sprintf 1.., [];
    "sqrt" Sqrt 1, [];
    "srand" Srand 0..=1, [];
    "strftime" Strftime 0..=3, [];
    "strtonum" Strtonum 1, [];
    "sub" Sub 2..=3, [Regex];
    "substr" Substr 2..=3, [];
    "system" System 1, [];
    "systime" Systime 0, [];
    "tolower" Tolower 1, [];
    "toupper" Toupper 1, [];
    "typeof" Typeof 1, [Any];
    "xor" Xor 2.., [];
}
