//! A component that knows nothing of toolcell, and exports functions of every type.

#![cfg(target_arch = "wasm32")]
#![allow(unsafe_code, missing_docs, unreachable_pub, reason = "generated bindings")]

use std::{
    collections::hash_map::RandomState, env, error::Error, fs, hash::BuildHasher, hint::black_box,
    net::TcpStream, time::SystemTime,
};

use exports::acme::shapes_and_other_things::geometry::{self, All, CanvasBorrow, Point};

wit_bindgen::generate!({ path: "stock.wit", world: "stock", generate_all });

struct Stock;

export!(Stock);

impl Guest for Stock {
    fn act(how: String, what: String) -> Result<String, String> {
        act(&how, &what).map_err(|error| error.to_string())
    }
}

fn act(how: &str, what: &str) -> Result<String, Box<dyn Error>> {
    Ok(match how {
        "read" => fs::read_to_string(what)?,
        "write" => fs::write(what, "written").map(|()| String::new())?,
        "spoil" => {
            return fs::write(what, "written").map(|()| Err("it thought better of it".into()))?;
        }
        "list" => fs::read_dir(what)?
            .map(|entry| Ok(format!("{} ", entry?.file_name().display())))
            .collect::<std::io::Result<_>>()?,
        "remove" => fs::remove_dir_all(what).map(|()| String::new())?,
        "connect" => TcpStream::connect(what).map(|_| String::new())?,
        "env" => env::var(what)?,
        "config" => {
            wasi::config::store::get(what).map_err(|error| format!("{error:?}"))?.ok_or("unset")?
        }
        "allocate" => "x".repeat(black_box(what.parse()?)),
        "chance" => format!(
            "{} {}",
            SystemTime::UNIX_EPOCH.elapsed()?.as_millis(),
            RandomState::new().hash_one(1)
        ),
        _ => give_up(what),
    })
}

#[inline(never)]
fn give_up(why: &str) -> String {
    println!("about to give up");
    assert!(black_box(why).is_empty(), "{why}");
    String::new()
}

impl geometry::Guest for Stock {
    type Canvas = Self;

    fn mirror(all: All) -> All {
        all
    }

    fn shift(point: Point, by: Option<u8>) -> Result<Point, Point> {
        point
            .x
            .checked_add(by.unwrap_or(1).into())
            .map(|x| Point { x, ..point.clone() })
            .ok_or(point)
    }

    fn paint(_: CanvasBorrow<'_>) {}
}

impl geometry::GuestCanvas for Stock {
    fn new() -> Self {
        Self
    }
}
