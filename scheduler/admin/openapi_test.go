package admin

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

var update = flag.Bool("update", false, "rewrite openapi.json from the routes and types")

type object = map[string]any

func TestOpenAPIDescribesTheRoutesAndTypes(t *testing.T) {
	want, err := json.MarshalIndent(describeAPI(t), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if want = append(want, '\n'); *update {
		if err := os.WriteFile("openapi.json", want, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(want, openAPI) {
		t.Fatal("openapi.json is out of date; run: go test ./scheduler/admin -run OpenAPI -update")
	}
}

func describeAPI(t *testing.T) object {
	paths := map[string]object{}
	for _, op := range operations {
		at := op.at()
		if paths[at.path] == nil {
			paths[at.path] = object{}
		}
		paths[at.path][strings.ToLower(at.method)] = op.(interface{ describe(*testing.T) object }).describe(t)
	}
	schemas := object{}
	for _, typ := range components {
		schemas[typ.Name()] = schemaOf(t, typ, typ)
	}
	return object{
		"openapi": "3.1.0",
		"info":    object{"title": "solocron", "version": "1", "description": "Operate a solocron cluster. Times are RFC 3339."},
		"servers": []object{{"url": apiRoot}}, "security": []object{{"token": []string{}}}, "paths": paths,
		"components": object{
			"schemas":         schemas,
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
			"responses":       object{"Failure": object{"description": "The call failed.", "content": content(t, reflect.TypeFor[failure]())}},
		},
	}
}

func (e *endpoint[In, Out]) describe(t *testing.T) object {
	body, headers := e.split(new(Out))
	success := object{"description": "Done.", "content": content(t, reflect.TypeOf(body).Elem())}
	if len(headers) > 0 {
		described := object{}
		for name := range headers {
			described[name] = object{"description": meanings[name], "schema": schemaOf(t, headers.value(name).Type(), nil)}
		}
		success["headers"] = described
	}
	params := []object{}
	if strings.Contains(e.path, "{job}") {
		params = append(params, object{
			"name": "job", "in": "path", "required": true, "schema": object{"type": "string"},
			"description": `The job's name, or "-" with the name in the query.`,
		})
	}
	query := e.params(new(In), new(string))
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if meanings[name] == "" {
			t.Errorf("the parameter %q has no description", name)
		}
		params = append(params, object{"name": name, "in": "query", "description": meanings[name], "schema": schemaOf(t, query.value(name).Type(), nil)})
	}
	operation := object{
		"operationId": e.id, "summary": e.summary, "parameters": params,
		"responses": object{"200": success, "default": object{"$ref": "#/components/responses/Failure"}},
	}
	if in := reflect.TypeFor[In](); e.method == http.MethodPost && in != reflect.TypeFor[jobInput]() {
		operation["requestBody"] = object{"required": len(schemaOf(t, in, nil).Required) > 0, "content": content(t, in)}
	}
	return operation
}

var meanings = map[string]string{
	"job":           "The job's name.",
	"by":            "Who gives the order, for pauses and history.",
	"id":            "The run's ID.",
	"search":        "Part of a name, description or handler, in any case.",
	"state":         "Only jobs in this state.",
	"source":        "Only jobs from this source.",
	"problems":      "Only jobs that need attention.",
	"sort":          "The order; next by default.",
	"reverse":       "Reverse the order.",
	"status":        "Only runs with this status.",
	"replica":       "Only runs on this replica.",
	"offset":        "How many to pass over.",
	"limit":         "The most to return; by default all jobs, or 100 runs.",
	"X-Total-Count": "How many jobs match, on all pages.",
	"X-More":        "Whether older runs follow.",
	"X-Partial":     "Whether only the most recently active jobs were searched.",
}

var components = []reflect.Type{
	reflect.TypeFor[client.Job](), reflect.TypeFor[client.Detail](), reflect.TypeFor[client.Run](), reflect.TypeFor[client.Progress](),
	reflect.TypeFor[client.Ack](), reflect.TypeFor[client.BackfillPlan](), reflect.TypeFor[client.Applied](),
	reflect.TypeFor[client.Replica](), reflect.TypeFor[client.Lock](), reflect.TypeFor[client.Finding](),
	reflect.TypeFor[client.Overview](), reflect.TypeFor[client.Mark](), reflect.TypeFor[client.Error](),
}

func content(t *testing.T, typ reflect.Type) object {
	return object{"application/json": object{"schema": schemaOf(t, typ, nil)}}
}

func enum[T ~string](schemas map[reflect.Type]*jsonschema.Schema, values ...T) {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	schemas[reflect.TypeFor[T]()] = schema
}

// schemaOf refers to each component but the one that is being defined.
func schemaOf(t *testing.T, typ, defined reflect.Type) *jsonschema.Schema {
	known := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[time.Time](): {Type: "string", Format: "date-time"},
		reflect.TypeFor[spec.Job](): {
			Type: "object", Required: []string{"name", "schedule", "handler"},
			Description: "A job with the keys of the file: see definitions/job in config.schema.json.",
		},
	}
	enum(known, client.States()...)
	enum(known, client.Statuses()...)
	enum(known, slices.Sorted(maps.Keys(statuses))...)
	enum(known, client.SourceFile, client.SourceDynamic)
	enum(known, client.SortNext, client.SortName, client.SortLast, client.SortState)
	enum(known, client.Created, client.Updated, client.Unchanged)
	enum(known, client.Alive, client.Draining, client.Dead)
	enum(known, client.JobLock, client.PoolSlot, client.NamedLock)
	enum(known, driver.OK, driver.Warning, driver.Failing, driver.Unsafe)
	for _, component := range components {
		embedded := defined == reflect.TypeFor[client.Detail]() && component == reflect.TypeFor[client.Job]()
		if component != defined && !embedded {
			known[component] = &jsonschema.Schema{Ref: "#/components/schemas/" + component.Name()}
		}
	}
	schema, err := jsonschema.ForType(typ, &jsonschema.ForOptions{TypeSchemas: known})
	if err != nil {
		t.Fatal(err)
	}
	markNulls(schema, typ)
	return schema
}

// markNulls makes exactly the pointers nullable: a list is never null.
func markNulls(schema *jsonschema.Schema, typ reflect.Type) {
	switch typ.Kind() {
	case reflect.Pointer:
		if schema.Ref != "" {
			*schema = jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Ref: schema.Ref}, {Type: "null"}}}
		}
		markNulls(schema, typ.Elem())
	case reflect.Slice:
		schema.Type, schema.Types = "array", nil
		markNulls(schema.Items, typ.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(typ) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := schema.Properties[name]; property != nil {
				markNulls(property, field.Type)
			}
		}
	}
}
