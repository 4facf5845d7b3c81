package meter

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// ServeHTTP answers a scrape with the Meter's families and the process's.
func (m *Meter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	var body io.Writer = w
	if slices.Contains(strings.Split(strings.ReplaceAll(r.Header.Get("Accept-Encoding"), " ", ""), ","), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		defer zipped.Close()
		body = zipped
	}
	out := bufio.NewWriter(body)
	for _, family := range append(m.Read(), processFamilies()...) {
		family.write(out)
	}
	_ = out.Flush() // it fails only when the caller has gone
}

func (f *Family) write(out io.Writer) {
	if len(f.Series) > 0 {
		fmt.Fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", f.Name, f.Help, f.Name, f.Kind)
	}
	for _, s := range f.Series {
		if f.Kind != Histogram {
			writeLine(out, f.Name, f.Labels, s.Labels, s.Value)
			continue
		}
		bucket := func(bound string, count uint64) {
			writeLine(out, f.Name+"_bucket", append(slices.Clip(f.Labels), "le"), append(slices.Clip(s.Labels), bound), float64(count))
		}
		for _, bound := range slices.Sorted(maps.Keys(s.Buckets)) {
			bucket(number(bound), s.Buckets[bound])
		}
		bucket("+Inf", s.Count)
		writeLine(out, f.Name+"_sum", f.Labels, s.Labels, s.Value)
		writeLine(out, f.Name+"_count", f.Labels, s.Labels, float64(s.Count))
	}
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func writeLine(out io.Writer, name string, labels, values []string, value float64) {
	pairs := make([]string, len(labels))
	for i, label := range labels {
		pairs[i] = label + `="` + labelEscapes.Replace(values[i]) + `"`
	}
	if len(pairs) > 0 {
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	fmt.Fprintln(out, name, number(value))
}

func number(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }
