package state_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

func pack(t *testing.T, table spec.Table) state.PackedTable {
	t.Helper()
	compiled, err := table.Compile()
	if err != nil {
		t.Fatal(err)
	}
	packed, err := state.PackTable(table, compiled)
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func TestATableIsPublishedWholeButForItsArgs(t *testing.T) {
	table := spec.Table{Pools: map[string]spec.Pool{"db": {Limit: 2}}}
	for i := range 300 {
		table.Jobs = append(table.Jobs, spec.Job{
			Name: fmt.Sprint("job-", i), Schedule: spec.Schedule{"@daily"}, Handler: "h",
			Description: strings.Repeat("long ", 400), Args: map[string]string{"key": "hunter2"},
		})
	}
	store, packed := state.NewStore(memory.New(), ""), pack(t, table)
	if err := store.PublishTable(t.Context(), packed, 1); err != nil {
		t.Fatal(err)
	}
	read, err := store.ReadTable(t.Context(), packed.TableRef)
	if err != nil || packed.Chunks < 2 || len(read.Jobs) != 300 || read.Jobs[299].Name != "job-99" || read.Pools["db"].Limit != 2 {
		t.Fatalf("%d jobs in %d chunks, %v", len(read.Jobs), packed.Chunks, err)
	}
	if slices.ContainsFunc(read.Jobs, func(job state.Listing) bool { return bytes.Contains(job.Job, []byte("hunter2")) }) {
		t.Error("the args were published")
	}

	for _, job := range table.Jobs {
		chunks, err := store.ReadChunks(t.Context(), packed.TableRef, read.ChunksWith(packed.TableRef, []string{job.Name}))
		if err != nil || len(chunks) != 2 || !slices.ContainsFunc(chunks[1].Jobs, func(l state.Listing) bool { return l.Name == job.Name }) {
			t.Fatalf("%s is not in the one chunk after the head, of %d read; %v", job.Name, len(chunks), err)
		}
	}

	slices.Reverse(table.Jobs)
	if reversed := pack(t, table); reversed.ID != packed.ID {
		t.Error("the order of the jobs changed the table's ID")
	}
	table.Jobs[0].Args = nil
	if changed := pack(t, table); changed.ID == packed.ID {
		t.Error("a job's args did not change the table's ID")
	}
}

func TestALargeTableIsPackedInOrderAndAlikeEachTime(t *testing.T) {
	var table spec.Table
	var names []string
	for i := range 5000 { // more than one core packs at a time
		names = append(names, fmt.Sprint("job-", i))
		table.Jobs = append(table.Jobs, spec.Job{Name: names[i], Schedule: spec.Schedule{"@daily"}, Handler: "h"})
	}
	store, packed := state.NewStore(memory.New(), ""), pack(t, table)
	if err := store.PublishTable(t.Context(), packed, 1); err != nil {
		t.Fatal(err)
	}
	read, err := store.ReadTable(t.Context(), packed.TableRef)
	slices.Sort(names)
	if err != nil || !slices.EqualFunc(read.Jobs, names, func(l state.Listing, name string) bool { return l.Name == name }) {
		t.Fatalf("%d jobs were read, or they are out of order; %v", len(read.Jobs), err)
	}
	if len(read.Starts) != packed.Chunks-1 || !slices.IsSorted(read.Starts) {
		t.Errorf("%d chunks start at %v", packed.Chunks, read.Starts)
	}
	if again := pack(t, table); again.TableRef != packed.TableRef {
		t.Errorf("packed as %v, then as %v", packed.TableRef, again.TableRef)
	}
}

func TestAFollowerSeesEveryChangeHoweverFarBehind(t *testing.T) {
	store := state.NewStore(memory.New(), "")
	follower := store.Follow()
	for round, changes := range []int{3, 1, 20, 600} {
		var want []string
		for i := range changes {
			name := fmt.Sprint(round, "-", i)
			want = append(want, name)
			if _, err := store.Try(t.Context(), state.Put(store.DynamicKey(name), []byte("x"))); err != nil {
				t.Fatal(err)
			}
			if err := store.AnnounceDynamic(t.Context(), []string{name}); err != nil {
				t.Fatal(err)
			}
		}
		board, _ := store.ReadBoard(t.Context())
		got, err := follower.Update(t.Context(), board.Feed)
		if err != nil || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("after %d changes it saw %d, %v", changes, len(got), err)
		}
	}
}
