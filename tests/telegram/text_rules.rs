//! Telegram's rules for the text and the buttons of a message.

use super::*;

/// The text of a message in HTML.
fn parse(html: &str) -> Result<String, String> {
    let (mut text, mut open, mut rest) = (String::new(), Vec::<&str>::new(), html);
    while let Some(at) = rest.find(['<', '>', '&']) {
        text += &rest[..at];
        rest = &rest[at..];
        let end = rest
            .find(if rest.starts_with('&') { ';' } else { '>' })
            .filter(|end| *end > 0)
            .ok_or("a stray character")?;
        let (inside, name) = (&rest[1..end], rest[1..end].split(' ').next().unwrap());
        if rest.starts_with('&') {
            text += [("lt", "<"), ("gt", ">"), ("amp", "&"), ("quot", "\"")]
                .iter()
                .find(|(name, _)| *name == inside)
                .ok_or("an unknown entity")?
                .1;
        } else if let Some(name) = name.strip_prefix('/') {
            open.pop().filter(|last| *last == name).ok_or("an unexpected end tag")?;
        } else {
            let is_code = |name: &str| ["pre", "code"].contains(&name);
            let may_nest = |outer: &&str| {
                (*outer, name) == ("pre", "code")
                    || (*outer != name
                        && !is_code(outer)
                        && (!is_code(name) || *outer == "blockquote"))
            };
            if !["b", "i", "u", "s", "a", "code", "pre", "blockquote"].contains(&name)
                || !open.iter().all(may_nest)
            {
                return Err(format!("unsupported start tag {name:?}"));
            }
            open.push(name);
        }
        rest = &rest[end + 1..];
    }
    if open.is_empty() { Ok(text + rest) } else { Err("an unclosed tag".into()) }
}

pub(super) fn bad_request(why: &str) -> Value {
    error(400, &format!("Bad Request: {why}"))
}

/// The parameter `field` as people see it, if it has at most `longest` characters.
pub(super) fn shown(asked: &Value, field: &str, longest: usize) -> Result<String, Value> {
    let text = asked[field].as_str().unwrap_or_default();
    let shown = if asked["parse_mode"] == "HTML" { parse(text) } else { Ok(text.into()) };
    let shown = shown.map_err(|why| bad_request(&format!("can't parse entities: {why}")))?;
    if shown.encode_utf16().count() > longest {
        return Err(bad_request("message is too long"));
    }
    Ok(shown)
}

/// Checks the text and the buttons of a message.
pub(super) fn text_message(mut asked: Value) -> Result<Value, Value> {
    let text = shown(&asked, "text", 4096)?;
    if text.trim().is_empty() {
        return Err(bad_request("message text is empty"));
    }
    let rows = asked["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    for button in rows.flat_map(|row| row.as_array().unwrap()) {
        if !(1..=64).contains(&button["callback_data"].as_str().unwrap_or_default().len()) {
            return Err(bad_request("BUTTON_DATA_INVALID"));
        }
        if button["style"]
            .as_str()
            .is_some_and(|style| !["danger", "success", "primary"].contains(&style))
        {
            return Err(bad_request("invalid button style specified"));
        }
    }
    asked["shown"] = text.into();
    Ok(asked)
}
