//! The Telemetry Exporter's C functions, with a service behind them that is only files in the working folder.
//!
//! A handle is a place in one list. Where the documentation leaves a doubt, this takes the unkind reading: what is sent
//! while the service is away is lost without an error, and a source that has lost its connection never gets it back.
//! A call that breaks the documented order panics, which ends the process.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use crate::abi::Handle;
use crate::status::{SUCCESS, Status};

/// Any of the library's objects. Each kind uses some of the fields.
#[derive(Clone, Default)]
struct Object {
    /// A field's or a type's name, or a source's ID.
    name: String,
    type_name: String,
    length: usize,
    /// A type's fields, or a schema's types. A source has those of its schema.
    parts: Vec<Object>,
    is_started: bool,
    is_connected: bool,
    /// A source's records, as the lines that the service would store.
    buffer: String,
}

static OBJECTS: Mutex<Vec<Option<Object>>> = Mutex::new(Vec::new());

fn objects() -> MutexGuard<'static, Vec<Option<Object>>> {
    OBJECTS.lock().unwrap()
}

fn note_open_handles() {
    fs::write("dts-handles", objects().iter().flatten().count().to_string()).unwrap();
}

fn create(object: Object, out: &mut Handle) -> Status {
    objects().push(Some(object));
    *out = objects().len() - 1;
    note_open_handles();
    SUCCESS
}

fn take(handle: Handle) -> Object {
    let object = objects()[handle].take().expect("the handle was destroyed, or taken over");
    note_open_handles();
    object
}

/// Works on an object that has started, or on one that has not.
fn with<T>(handle: Handle, is_started: bool, work: impl FnOnce(&mut Object) -> T) -> T {
    work(
        objects()[handle]
            .as_mut()
            .filter(|object| object.is_started == is_started)
            .expect("a call out of order"),
    )
}

fn text(pointer: *const c_char) -> String {
    // SAFETY: callers pass C strings, as DOCA documents.
    unsafe { CStr::from_ptr(pointer) }.to_str().unwrap().to_owned()
}

fn is_service_up() -> bool {
    !Path::new("dts-away").exists()
}

/// Takes one record off the front of `bytes`, and returns it as a line.
fn line_of(source: &Object, record_type: &Object, bytes: &mut &[u8]) -> String {
    let mut line = format!("{}\t{}", source.name, record_type.name);
    for field in &record_type.parts {
        let cell = bytes.split_off(..field_bytes(field)).unwrap();
        let value = match field.type_name.as_str() {
            "char" => CStr::from_bytes_until_nul(cell).unwrap().to_str().unwrap().to_owned(),
            "double" => f64::from_ne_bytes(cell.try_into().unwrap()).to_string(),
            _ => u64::from_ne_bytes(cell.try_into().unwrap()).to_string(),
        };
        line += &format!("\t{}={value}", field.name);
    }
    line + "\n"
}

fn field_bytes(field: &Object) -> usize {
    field.length * if field.type_name == "char" { 1 } else { size_of::<u64>() }
}

/// Exports each function under the library's prefix.
macro_rules! export {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(export_name = concat!("doca_telemetry_exporter_", stringify!($name)))]
        extern "C" fn $name($($argument: $kind),*) $(-> $result)? $body
    )*};
}

export! {
    fn schema_init(_name: *const c_char, out: &mut Handle) -> Status { create(Object::default(), out) }
    fn type_create(out: &mut Handle) -> Status { create(Object::default(), out) }
    fn field_create(out: &mut Handle) -> Status { create(Object::default(), out) }

    fn schema_destroy(schema: Handle) -> Status { take(schema); SUCCESS }
    fn type_destroy(record_type: Handle) -> Status { take(record_type); SUCCESS }
    fn field_destroy(field: Handle) -> Status { take(field); SUCCESS }
    fn source_destroy(source: Handle) -> Status { take(source); SUCCESS }

    fn schema_set_ipc_enabled(schema: Handle) { with(schema, false, |it| it.is_connected = true) }
    fn schema_set_ipc_sockets_dir(_schema: Handle, folder: *const c_char) { fs::write("dts-folder", text(folder)).unwrap() }
    fn schema_set_ipc_reconnect_time(schema: Handle, _ms: u32) { with(schema, false, |_| ()) }
    fn schema_set_ipc_socket_timeout(schema: Handle, _ms: u32) { with(schema, false, |_| ()) }
    fn field_set_name(field: Handle, name: *const c_char) { with(field, false, |it| it.name = text(name)) }
    fn field_set_description(field: Handle, _description: *const c_char) { with(field, false, |_| ()) }
    fn field_set_type_name(field: Handle, name: *const c_char) { with(field, false, |it| it.type_name = text(name)) }
    fn field_set_array_len(field: Handle, length: u16) { with(field, false, |it| it.length = length.into()) }
    fn source_set_id(source: Handle, id: *const c_char) { with(source, false, |it| it.name = text(id)) }
    fn source_set_tag(source: Handle, _tag: *const c_char) { with(source, false, |_| ()) }

    fn type_add_field(record_type: Handle, field: Handle) -> Status {
        let field = take(field);
        with(record_type, false, |it| it.parts.push(field));
        SUCCESS
    }

    fn schema_add_type(schema: Handle, name: *const c_char, record_type: Handle, index: &mut u8) -> Status {
        let record_type = Object { name: text(name), ..take(record_type) };
        with(schema, false, |it| {
            *index = it.parts.len() as u8;
            it.parts.push(record_type);
        });
        SUCCESS
    }

    fn schema_start(schema: Handle) -> Status {
        with(schema, false, |it| it.is_started = true);
        SUCCESS
    }

    fn source_create(schema: Handle, out: &mut Handle) -> Status {
        create(Object { is_started: false, ..with(schema, true, |it| it.clone()) }, out)
    }

    fn source_start(source: Handle) -> Status {
        with(source, false, |it| {
            it.is_started = true;
            it.is_connected &= is_service_up();
        });
        SUCCESS
    }

    fn source_report(source: Handle, index: u8, records: *const u8, count: i32) -> Status {
        with(source, true, |it| {
            let record_type = &it.parts[usize::from(index)];
            let length = count as usize * record_type.parts.iter().map(field_bytes).sum::<usize>();
            // SAFETY: the caller passes `count` records of this type, as DOCA documents.
            let mut bytes = unsafe { std::slice::from_raw_parts(records, length) };
            let lines: String = (0..count).map(|_| line_of(it, record_type, &mut bytes)).collect();
            it.buffer += &lines;
        });
        SUCCESS
    }

    fn source_flush(source: Handle) -> Status {
        while Path::new("dts-hangs").exists() {
            std::thread::sleep(Duration::from_millis(10));
        }
        with(source, true, |it| {
            let lines = std::mem::take(&mut it.buffer);
            it.is_connected &= is_service_up();
            if it.is_connected {
                let mut store = File::options().append(true).create(true).open("dts-records").unwrap();
                store.write_all(lines.as_bytes()).unwrap();
            }
        });
        SUCCESS
    }

    fn check_ipc_status(source: Handle, state: &mut i32) -> Status {
        *state = with(source, true, |it| if it.is_connected { 0 } else { -1 });
        SUCCESS
    }
}
