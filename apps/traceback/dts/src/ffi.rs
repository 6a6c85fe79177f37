//! The Exporter library's functions, behind handles that release themselves.
//!
//! Every call relies on the same three facts, which the `SAFETY` comments cite by number:
//! 1. Each symbol has the C signature that [`Api`] declares, and the library is never unloaded.
//! 2. A handle comes from the library, and is used on one thread until it is destroyed or taken over, and never after.
//! 3. The library may keep a string's address. Each one is static, or is in the [`Settings`] that outlive every handle.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use libloading::Library;

use crate::record::{Field, RecordType};
use crate::{Error, RECONNECT_MS, SOCKET_TIMEOUT_MS, Settings};

type Handle = *mut c_void;
type Text = *const c_char;
type Destroy = unsafe extern "C" fn(Handle) -> c_int;

const CONNECTED: c_int = 0;

/// Declares [`Api`], with a function pointer for each symbol.
macro_rules! api {
    ($(fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Api {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Api {
            pub fn load() -> Result<Self, Error> {
                let library = traceback_diag_sampler::load_doca_library("libdoca_telemetry_exporter.so.2");
                let library = library.map_err(Error::NotInstalled)?;
                // SAFETY: each field's type is its symbol's (fact 1).
                unsafe { Ok(Self { $($name: symbol(&library, stringify!($name))?,)* }) }
            }
        }
    };
}

api! {
    fn schema_init(Text, *mut Handle) -> c_int;
    fn schema_set_ipc_enabled(Handle);
    fn schema_set_ipc_sockets_dir(Handle, Text);
    fn schema_set_ipc_reconnect_time(Handle, u32);
    fn schema_set_ipc_socket_timeout(Handle, u32);
    fn schema_add_type(Handle, Text, Handle, *mut u8) -> c_int;
    fn schema_start(Handle) -> c_int;
    fn schema_destroy(Handle) -> c_int;
    fn type_create(*mut Handle) -> c_int;
    fn type_add_field(Handle, Handle) -> c_int;
    fn type_destroy(Handle) -> c_int;
    fn field_create(*mut Handle) -> c_int;
    fn field_set_name(Handle, Text);
    fn field_set_description(Handle, Text);
    fn field_set_type_name(Handle, Text);
    fn field_set_array_len(Handle, u16);
    fn field_destroy(Handle) -> c_int;
    fn source_create(Handle, *mut Handle) -> c_int;
    fn source_set_id(Handle, Text);
    fn source_set_tag(Handle, Text);
    fn source_start(Handle) -> c_int;
    fn source_report(Handle, u8, *const c_void, c_int) -> c_int;
    fn source_flush(Handle) -> c_int;
    fn check_ipc_status(Handle, *mut c_int) -> c_int;
    fn source_destroy(Handle) -> c_int;
}

/// # Safety
///
/// `Function` must be the symbol's type, and the library must stay loaded.
unsafe fn symbol<Function: Copy>(library: &Library, name: &str) -> Result<Function, Error> {
    let name = format!("doca_telemetry_exporter_{name}");
    // SAFETY: the caller vouches for the type.
    let found = unsafe { library.get::<Function>(name.as_str()) };
    found.map(|function| *function).map_err(|_| Error::TooOld(name))
}

fn check(call: &'static str, status: c_int) -> Result<(), Error> {
    if status == 0 { Ok(()) } else { Err(Error::Failed { call, status }) }
}

/// A handle that is destroyed when this is dropped. It is forgotten once another object has taken it over.
struct Owned {
    handle: Handle,
    destroy: Destroy,
}

impl Owned {
    /// `create` is the function named `call`, given the place for the new handle.
    fn new(
        call: &'static str,
        create: impl FnOnce(*mut Handle) -> c_int,
        destroy: Destroy,
    ) -> Result<Self, Error> {
        let mut handle = null_mut();
        check(call, create(&mut handle))?;
        Ok(Self { handle, destroy })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: facts 1 and 2. `destroy` is the function for this kind of handle.
        unsafe { (self.destroy)(self.handle) };
    }
}

/// A schema that has started.
struct Started {
    schema: Owned,
    /// The library's number for each of the settings' types.
    indexes: Vec<u8>,
}

/// A schema and its source, each of which is made when it is first needed. The fields are dropped in this order.
pub struct Schema {
    source: Option<Owned>,
    started: Option<Started>,
    settings: Settings,
}

impl Schema {
    pub fn new(settings: Settings) -> Self {
        Self { source: None, started: None, settings }
    }

    pub fn source(&mut self) -> Result<Source<'_>, Error> {
        let started = match &mut self.started {
            Some(started) => started,
            none => none.insert(start_schema(&self.settings)?),
        };
        let source = match &mut self.source {
            Some(source) => source,
            none => none.insert(start_source(&self.settings, &started.schema)?),
        };
        Ok(Source { source, indexes: &started.indexes, settings: &self.settings })
    }

    pub fn end_source(&mut self) {
        self.source = None;
    }
}

fn start_schema(settings: &Settings) -> Result<Started, Error> {
    let api = &settings.api;
    // SAFETY: facts 1, 2 and 3. Each other pointer is to a local of the type that the call writes.
    unsafe {
        let create = |out| (api.schema_init)(settings.name.as_ptr(), out);
        let schema = Owned::new("schema_init", create, api.schema_destroy)?;
        (api.schema_set_ipc_enabled)(schema.handle);
        (api.schema_set_ipc_reconnect_time)(schema.handle, RECONNECT_MS);
        (api.schema_set_ipc_socket_timeout)(schema.handle, SOCKET_TIMEOUT_MS);
        if let Some(folder) = &settings.sockets_folder {
            (api.schema_set_ipc_sockets_dir)(schema.handle, folder.as_ptr());
        }
        let mut indexes = Vec::new();
        for record_type in settings.types {
            let (own_type, mut index) = (new_type(api, record_type)?, 0);
            let name = record_type.name.as_ptr();
            check(
                "schema_add_type",
                (api.schema_add_type)(schema.handle, name, own_type.handle, &mut index),
            )?;
            std::mem::forget(own_type);
            indexes.push(index);
        }
        check("schema_start", (api.schema_start)(schema.handle))?;
        Ok(Started { schema, indexes })
    }
}

fn new_type(api: &Api, record_type: &RecordType) -> Result<Owned, Error> {
    // SAFETY: facts 1, 2 and 3.
    unsafe {
        let own_type = Owned::new("type_create", |out| (api.type_create)(out), api.type_destroy)?;
        for Field { name, form, description } in record_type.fields {
            let field = Owned::new("field_create", |out| (api.field_create)(out), api.field_destroy)?;
            (api.field_set_name)(field.handle, name.as_ptr());
            (api.field_set_description)(field.handle, description.as_ptr());
            (api.field_set_type_name)(field.handle, form.type_name().as_ptr());
            (api.field_set_array_len)(field.handle, form.elements());
            check("type_add_field", (api.type_add_field)(own_type.handle, field.handle))?;
            std::mem::forget(field);
        }
        Ok(own_type)
    }
}

fn start_source(settings: &Settings, schema: &Owned) -> Result<Owned, Error> {
    let api = &settings.api;
    // SAFETY: facts 1, 2 and 3. `Schema` drops the source before the schema.
    unsafe {
        let source =
            Owned::new("source_create", |out| (api.source_create)(schema.handle, out), api.source_destroy)?;
        (api.source_set_id)(source.handle, settings.host.as_ptr());
        (api.source_set_tag)(source.handle, settings.name.as_ptr());
        check("source_start", (api.source_start)(source.handle))?;
        Ok(source)
    }
}

/// A source that has started.
pub struct Source<'a> {
    source: &'a mut Owned,
    indexes: &'a [u8],
    settings: &'a Settings,
}

impl Source<'_> {
    /// Puts whole records of the type of this name in the library's buffer.
    pub fn report(&mut self, type_name: &CStr, records: &[u8]) -> Result<(), Error> {
        let mut types = self.settings.types.iter().zip(self.indexes);
        let (record_type, &index) =
            types.find(|(known, _)| known.name == type_name).ok_or(Error::BadRecords)?;
        let count =
            records.len().checked_div(record_type.bytes()).and_then(|count| c_int::try_from(count).ok());
        let count = count.ok_or(Error::BadRecords)?;
        // SAFETY: facts 1 and 2. The call reads `count` records of the size that this type was declared with, and
        // `records` has at least those bytes.
        let status = unsafe {
            (self.settings.api.source_report)(self.source.handle, index, records.as_ptr().cast(), count)
        };
        check("source_report", status)
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        // SAFETY: facts 1 and 2.
        check("source_flush", unsafe { (self.settings.api.source_flush)(self.source.handle) })
    }

    /// Whether the latest attempt to connect or to send went well.
    pub fn check_connection(&mut self) -> Result<(), Error> {
        let mut state = !CONNECTED;
        // SAFETY: facts 1 and 2. The call writes one `int`.
        check("check_ipc_status", unsafe {
            (self.settings.api.check_ipc_status)(self.source.handle, &mut state)
        })?;
        if state == CONNECTED { Ok(()) } else { Err(Error::NotConnected) }
    }
}
