//! Reading `multipart/form-data`, in which files are sent to the Bot API.

use memchr::memmem;

use super::*;

/// The parameters, with a file as `attach://NAME`, and that file's name and content.
pub(super) fn parse(request: &Request, boundary: &str) -> (Value, Option<(String, Vec<u8>)>) {
    let delimiter = format!("--{boundary}");
    let starts = Vec::from_iter(memmem::find_iter(&request.body, &delimiter));
    let mut parameters = json!({});
    let mut file = None;
    for bounds in starts.windows(2) {
        let part = &request.body[bounds[0] + delimiter.len() + 2..bounds[1] - 2];
        let (head, rest) = part.split_at(memmem::find(part, b"\r\n\r\n").unwrap());
        let content = &rest[4..];
        let disposition = str::from_utf8(head).unwrap().lines().next().unwrap();
        let (name, rest) = disposition.split_once("; name=\"").unwrap().1.split_once('"').unwrap();
        parameters[name] = match rest.strip_prefix("; filename=") {
            Some(quoted) => {
                file = Some((serde_json::from_str(quoted).unwrap(), content.to_vec()));
                json!(format!("attach://{name}"))
            }
            None if name.ends_with("_id") => serde_json::from_slice(content).unwrap(),
            None => json!(str::from_utf8(content).unwrap()),
        };
    }
    (parameters, file)
}
