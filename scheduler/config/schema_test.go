package config_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/solocron/solocron"
	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/jobs/builtin"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/schedule"
	"github.com/solocron/solocron/scheduler/spec"
)

type schema = jsonschema.Schema

// The generator lives in a test so that it stays out of the binary.
func TestTheSchemaIsCurrent(t *testing.T) {
	text, err := json.MarshalIndent(fileSchema(t), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	matchesFile(t, "../../config.schema.json", string(text)+"\n")
}

func TestTheSchemaAcceptsGoodFilesAndCatchesTypos(t *testing.T) {
	resolved, err := fileSchema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, valid := range map[string]bool{
		solocron.ExampleConfig:                                true,
		read(t, "testdata/full.yaml"):                         true,
		"history: {runs: '${N}'}":                             true,
		"history: {runs: many}":                               false,
		"histroy: {}":                                         false,
		"jobs: [{schedule: '@daily'}]":                        false,
		"jobs: [{name: a, lease: 30}]":                        false,
		"defaults: {overlap: forbid}":                         false,
		"jobs: [{name: a, handler: mine, args: {rnu: x}}]":    true,
		"jobs: [{name: a, handler: command, args: {rnu: x}}]": false,
	} {
		var instance any
		tree, _ := document.Parse([]byte(text), "")
		if err := json.Unmarshal(tree.AppendJSON(nil), &instance); err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(instance); (err == nil) != valid {
			t.Errorf("%.60s: %v", text, err)
		}
	}
}

func fileSchema(t *testing.T) *schema {
	g := newGenerator(t)
	file := g.of(reflect.TypeFor[config.Settings]())
	file.Schema, file.Title = "http://json-schema.org/draft-07/schema#", "solocron configuration"
	file.PatternProperties = map[string]*schema{"^x-": {Description: "Ignored; a place for YAML anchors."}}
	file.Properties["log"].Properties["level"] = choice("trace", "debug", "info", "warn", "error")
	file.Properties["log"].Properties["format"] = choice("auto", "console", "json")

	job := g.of(reflect.TypeFor[spec.Job]())
	job.Required = nil // the defaults may give any key
	for _, key := range []string{"timeout", "jitter", "retry"} {
		job.Properties[key] = &schema{Description: job.Properties[key].Description, AnyOf: []*schema{job.Properties[key], {Enum: []any{"none"}}}}
	}
	for _, handler := range []struct {
		name string
		args any
	}{{builtin.Command, builtin.CommandArgs{}}, {builtin.HTTP, builtin.HTTPArgs{}}, {builtin.Log, builtin.LogArgs{}}} {
		job.Properties["handler"].Examples = append(job.Properties["handler"].Examples, handler.name)
		job.AllOf = append(job.AllOf, &schema{
			If:   &schema{Required: []string{"handler"}, Properties: map[string]*schema{"handler": {Enum: []any{handler.name}}}},
			Then: &schema{Properties: map[string]*schema{"args": g.of(reflect.TypeOf(handler.args))}},
		})
	}
	job.Properties["args"].Description = "Given to the handler, which decides what keys it takes."
	file.Definitions = map[string]*schema{"job": job}

	table := g.of(reflect.TypeFor[spec.Table]())
	file.Properties["calendars"], file.Properties["pools"] = table.Properties["calendars"], table.Properties["pools"]
	file.Properties["defaults"] = &schema{Description: "Job keys for every job that does not set them.", AllOf: []*schema{{Ref: "#/definitions/job"}}}
	file.Properties["jobs"] = &schema{Type: "array", Items: &schema{Required: []string{"name"}, AllOf: []*schema{{Ref: "#/definitions/job"}}}}
	return file
}

// generator makes schemas from Go types, and descriptions from their fields' comments.
type generator struct {
	t       *testing.T
	options jsonschema.ForOptions
	docs    map[string]string // by package.Type.Field
}

func newGenerator(t *testing.T) *generator {
	text := &schema{Types: []string{"string", "number", "boolean"}}
	texts := oneOrMany(text)
	g := &generator{t: t, docs: map[string]string{}}
	g.options.TypeSchemas = map[reflect.Type]*schema{
		reflect.TypeFor[string]():              text,
		reflect.TypeFor[[]string]():            texts,
		reflect.TypeFor[spec.Schedule]():       texts,
		reflect.TypeFor[schedule.List]():       texts,
		reflect.TypeFor[builtin.CommandLine](): texts,
		reflect.TypeFor[int]():                 {Types: []string{"integer", "string"}, Pattern: reference},
		reflect.TypeFor[bool]():                {Types: []string{"boolean", "string"}, Pattern: reference},
		reflect.TypeFor[time.Duration]():       {Type: "string", Pattern: `^([0-9.]+(ns|us|ms|s|m|h|d|w))+$|` + reference},
		reflect.TypeFor[spec.Overlap]():        choice(spec.OverlapSkip, spec.OverlapQueue, spec.OverlapReplace, spec.OverlapAllow),
		reflect.TypeFor[spec.Misfire]():        choice(spec.MisfireRunOnce, spec.MisfireSkip, spec.MisfireRunAll),
		reflect.TypeFor[spec.OnLost]():         choice(spec.OnLostAbandon, spec.OnLostRerun),
		reflect.TypeFor[schedule.Dialect]():    choice(schedule.Unix, schedule.Quartz, schedule.Spring),
		reflect.TypeFor[config.StoreType]():    choice(config.StoreRedis, config.StoreSentinel, config.StoreCluster, config.StoreRedlock, config.StoreEtcd),
		reflect.TypeFor[[]config.Event]():      oneOrMany(choice(config.EventFailed, config.EventLost, config.EventMissed, config.EventStuck, config.EventRecovered)),
	}
	for _, dir := range []string{".", "../spec", "../../jobs/builtin"} {
		files, _ := filepath.Glob(dir + "/*.go") // the pattern is well formed
		for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
			g.readDocs(file)
		}
	}
	return g
}

const reference = `\$\{`

func choice[T ~string](values ...T) *schema {
	names := &schema{}
	for _, value := range values {
		names.Enum = append(names.Enum, string(value))
	}
	return &schema{AnyOf: []*schema{names, {Type: "string", Pattern: reference}}}
}

func oneOrMany(item *schema) *schema {
	return &schema{AnyOf: []*schema{item.CloneSchemas(), {Type: "array", Items: item.CloneSchemas()}}}
}

func (g *generator) readDocs(name string) {
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
	if err != nil {
		g.t.Fatal(err)
	}
	var typeName string
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.TypeSpec:
			typeName = file.Name.Name + "." + node.Name.Name
		case *ast.Field:
			if node.Doc != nil && len(node.Names) == 1 {
				g.docs[typeName+"."+node.Names[0].Name] = strings.Join(strings.Fields(node.Doc.Text()), " ")
			}
		}
	}
}

func (g *generator) of(t reflect.Type) *schema {
	s, err := jsonschema.ForType(t, &g.options)
	if err != nil {
		g.t.Fatal(err)
	}
	g.describe(s, t)
	return s
}

func (g *generator) describe(s *schema, t reflect.Type) {
	switch {
	case g.options.TypeSchemas[t] != nil:
	case t.Kind() == reflect.Pointer:
		g.describe(s, t.Elem())
	case t.Kind() == reflect.Slice:
		g.describe(s.Items, t.Elem())
	case t.Kind() == reflect.Map:
		g.describe(s.AdditionalProperties, t.Elem())
	case t.Kind() == reflect.Struct && s.Properties != nil:
		for field := range t.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			doc := g.docs[path.Base(t.PkgPath())+"."+t.Name()+"."+field.Name]
			s.Properties[key].Description = strings.Replace(doc, field.Name, "`"+key+"`", 1)
			g.describe(s.Properties[key], field.Type)
		}
	}
}
