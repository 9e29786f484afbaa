//! Checks JSON against schemas, with errors that name the field and the cure.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::Error;
use crate::json::{children, split_member};
use crate::wire::ErrorDetail;

const MAX_DETAILS: usize = 20;
const MAX_MESSAGE_BYTES: usize = 500;
/// How many misspellings of an object's required fields are kept, to be named in an error.
const MAX_MISSPELLINGS: usize = 20;

/// The published schema of a wire type. It checks text one level at a time, so no tree is built of a whole request.
///
/// It follows `properties` and `items`. A type that needs `oneOf` or `anyOf` over objects cannot be checked this way.
pub struct WireSchema {
    /// The rules for this value, without those for its children.
    validator: Validator,
    properties: Vec<(String, WireSchema)>,
    required: Vec<String>,
    items: Option<Box<WireSchema>>,
    max_items: usize,
}

fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

impl WireSchema {
    pub fn of<T: JsonSchema>() -> Self {
        Self::compile(schema_of::<T>())
    }

    /// The schema in which an optional field must be there, and not `null`.
    pub fn requiring<T: JsonSchema>(field: &str) -> Self {
        let mut schema = schema_of::<T>();
        schema["required"].as_array_mut().expect("the type has required fields").push(field.into());
        let types = &mut schema["properties"][field]["type"];
        *types = types[0].take();
        Self::compile(schema)
    }

    fn compile(mut schema: Value) -> Self {
        let mut take = |keyword: &str| schema.as_object_mut()?.remove(keyword);
        let properties = match take("properties") {
            Some(Value::Object(properties)) => properties,
            _ => Map::new(),
        };
        Self {
            properties: properties.into_iter().map(|(name, schema)| (name, Self::compile(schema))).collect(),
            items: take("items").map(|items| Box::new(Self::compile(items))),
            required: Vec::deserialize(&schema["required"]).unwrap_or_default(),
            max_items: usize::deserialize(&schema["maxItems"]).unwrap_or(0),
            validator: jsonschema::validator_for(&schema).expect("generated schemas are valid"),
        }
    }

    /// Checks compact JSON, and reads the fields that `T` names. `at` points to `json` within the request.
    pub fn read<'a, T: Deserialize<'a>>(&self, json: &'a str, at: &str) -> Result<T, Error> {
        let mut details = Vec::new();
        self.check(json, at, &mut details);
        if !details.is_empty() {
            return Err(Error::invalid_fields(details));
        }
        // To a schema, 1.0 and 1e30 are integers, and a field may come twice.
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|cause| {
            let steps = cause.path().iter().map(|step| format!("/{}", step.to_string().trim_matches(['[', ']'])));
            let path = format!("{at}{}", steps.collect::<String>());
            let message = format!("{} cannot be read: {}.", field_name(&path), cause.inner());
            Error::invalid(path, message)
        })
    }

    fn check(&self, json: &str, at: &str, details: &mut Vec<ErrorDetail>) {
        if details.len() == MAX_DETAILS {
            return;
        }
        let outline = match json.as_bytes().first() {
            Some(b'{') => self.check_members(json, at, details),
            Some(b'[') => self.check_elements(json, at, details),
            // A number past the range of a float is valid JSON, and then suits no type.
            _ => serde_json::from_str(json).unwrap_or_default(),
        };
        if !self.validator.is_valid(&outline) {
            let errors = self.validator.iter_errors(&outline).take(MAX_DETAILS - details.len());
            details.extend(errors.map(|error| describe(&error, at, "The server")));
        }
    }

    /// Returns an object with only the names that matter to this level's rules.
    fn check_members(&self, json: &str, at: &str, details: &mut Vec<ErrorDetail>) -> Value {
        let mut outline = Map::new();
        if self.properties.is_empty() {
            return outline.into();
        }
        for (name, value) in children(json).map(split_member) {
            if let Some((_, schema)) = self.properties.iter().find(|(known, _)| *known == name) {
                schema.check(value, &format!("{at}/{name}"), details);
            } else if outline.len() > self.properties.len() + MAX_MISSPELLINGS || !self.is_misspelling(&name) {
                continue;
            }
            outline.insert(name.into(), Value::Null);
        }
        outline.into()
    }

    fn is_misspelling(&self, field: &str) -> bool {
        self.required.iter().any(|name| field.len() <= 2 * name.len() && is_spelling_of(field, name))
    }

    /// Returns an array that is just long enough to break `maxItems` if this one does.
    fn check_elements(&self, json: &str, at: &str, details: &mut Vec<ErrorDetail>) -> Value {
        let mut count = 0;
        if let Some(schema) = &self.items {
            for element in children(json) {
                schema.check(element, &format!("{at}/{count}"), details);
                count += 1;
            }
        }
        vec![Value::Null; count.min(self.max_items + 1)].into()
    }
}

/// Checks a value against an agent's own schema. The details never quote a value, since channels broadcast them.
pub fn check(schema: &Validator, value: &Value, at: &str, agent: &str) -> Result<(), Error> {
    if schema.is_valid(value) {
        return Ok(());
    }
    let details = schema.iter_errors(value).take(MAX_DETAILS).map(|error| describe(&error, at, agent));
    Err(Error::invalid_fields(details.collect()))
}

/// `who` is the one that has the schema.
fn describe(error: &ValidationError<'_>, at: &str, who: &str) -> ErrorDetail {
    let path = format!("{at}{}", error.instance_path());
    let ValidationErrorKind::Required { property: Value::String(name) } = error.kind() else {
        let message = error.masked_with(field_name(&path)).to_string();
        let message = format!("{}.", &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)]);
        return ErrorDetail { message, path };
    };
    let fields = error.instance().as_object();
    let message = match fields.and_then(|fields| fields.keys().find(|field| is_spelling_of(field, name))) {
        Some(near) => format!("{who} needs `{name}`; the message has `{near}`."),
        None => format!("{who} needs `{name}`."),
    };
    ErrorDetail { path: format!("{path}/{}", name.replace('~', "~0").replace('/', "~1")), message }
}

fn field_name(path: &str) -> String {
    path.strip_prefix('/').map_or("The body".into(), |field| format!("`{field}`"))
}

/// Whether two field names differ at most in case and separators, as `filePath` and `file_path` do.
pub fn is_spelling_of(field: &str, name: &str) -> bool {
    let letters = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
    letters(field) == letters(name)
}
