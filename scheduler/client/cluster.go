package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/internal/parallel"
	"github.com/solocron/solocron/internal/suggest"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/roster"
	"github.com/solocron/solocron/scheduler/internal/state"
)

// A cluster is the replicas and their tables at one moment.
type cluster struct {
	namespace string
	board     state.Board
	status    driver.Status
	read      time.Time

	// serving are the members that are alive and not draining, the most recently loaded first.
	serving []state.Member
	// alive counts the draining ones too.
	alive int
	view  *roster.View
	// ahead are the tables whose jobs win over dynamic ones, an earlier table over
	// a later one. behind is the table whose jobs do not.
	ahead  []*table
	behind func() *table
	// newest are the calendars and pools of dynamic jobs.
	newest *rules
	byID   map[string]*table
}

// now is the store's time, or the local one if it has no clock.
func (k *cluster) now() state.Time {
	if k.status.Now.IsZero() {
		return state.TimeOf(time.Now())
	}
	return state.TimeOf(k.status.Now.Add(time.Since(k.read)))
}

// lookAtBoard reads who is there, and none of their tables.
func (c *Client) lookAtBoard(ctx context.Context) (k *cluster, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*driver.CallTimeout) // so that a store that hangs is soon reported
	defer cancel()
	k = &cluster{namespace: c.options.Namespace}
	if k.board, err = c.store.ReadBoard(ctx); err != nil {
		return nil, storeError(err)
	}
	if k.status, err = c.store.Status(ctx); err != nil {
		return nil, storeError(err)
	}
	k.read = time.Now()
	order.StableBy(k.board.Members, func(a, b state.Member) int {
		return cmp.Or(cmp.Compare(stateOf(&a).rank(), stateOf(&b).rank()), cmp.Compare(b.Loaded, a.Loaded))
	})
	for _, member := range k.board.Members {
		if stateOf(&member) == Alive {
			k.serving = append(k.serving, member)
		}
		if member.Alive() {
			k.alive++
		}
	}
	return k, nil
}

// look also reads their tables: if jobs are named, only as far as those need.
func (c *Client) look(ctx context.Context, jobs ...string) (*cluster, error) {
	k, err := c.lookAtBoard(ctx)
	if err != nil {
		return nil, err
	}
	published, err := c.readTables(ctx, k, jobs)
	if err != nil {
		return nil, err
	}
	indexes := map[string]roster.Index{}
	for id, t := range k.byID {
		indexes[id] = t.index
	}
	k.view = roster.NewView(k.board.Members, indexes)
	k.behind = func() *table { return &table{} }
	switch {
	case k.alive > 0: // what they run comes before what the caller's file says
		k.ahead, k.behind = published, c.local
	case len(c.local().jobs)+len(c.local().pools) > 0:
		k.ahead = append([]*table{c.local()}, published...)
	default:
		k.ahead = slices.Concat(published, []*table{c.local()})
	}
	if len(k.ahead) > 0 {
		k.newest = k.ahead[0].rules
	} else {
		k.newest = k.behind().rules
	}
	return k, nil
}

// readTables returns the tables of the live members or, if there are none, of the dead.
func (c *Client) readTables(ctx context.Context, k *cluster, jobs []string) (tables []*table, err error) {
	k.byID = map[string]*table{}
	used := map[string]*publication{}
	for _, member := range k.board.Members {
		id := member.Table.ID
		if k.byID[id] != nil || id == "" || k.alive > 0 && !member.Alive() {
			continue
		}
		p, t, err := c.readTable(ctx, member.Table, jobs)
		if unreadable(err) || errors.Is(err, state.ErrNoTable) {
			k.board.Unreadable = append(k.board.Unreadable, fmt.Errorf("replica %q: %w", member.ID, err))
			continue
		} else if err != nil {
			return nil, storeError(err)
		}
		used[member.Table.Layout], k.byID[id], tables = p, t, append(tables, t)
	}
	c.mu.Lock()
	c.tables = used
	c.mu.Unlock()
	return tables, nil
}

func (c *Client) readTable(ctx context.Context, ref state.TableRef, jobs []string) (p *publication, t *table, err error) {
	c.mu.Lock()
	p = c.tables[ref.Layout]
	c.mu.Unlock()
	if p == nil {
		if p, err = readPublication(ctx, c.store, ref); err != nil {
			return nil, nil, err
		}
	}
	t, err = p.table(ctx, c.store, jobs)
	return p, t, err
}

func unreadable(err error) bool {
	return errors.Is(err, state.ErrDamaged) || errors.Is(err, state.ErrNewerFormat)
}

func firstWith(tables []*table, name string) *definition {
	for _, t := range tables {
		if def := t.jobs[name]; def != nil {
			return def
		}
	}
	return nil
}

func (k *cluster) inFile(name string) bool {
	return firstWith(k.ahead, name) != nil || k.behind().jobs[name] != nil
}

// definitions returns every job's.
func (c *Client) definitions(ctx context.Context, k *cluster) (map[string]*definition, error) {
	dynamic, err := c.dynamic.all(ctx, c.store, k)
	if err != nil {
		return nil, err
	}
	all := map[string]*definition{}
	for _, t := range slices.Backward(slices.Concat(k.ahead, []*table{{jobs: dynamic}, k.behind()})) {
		maps.Copy(all, t.jobs)
	}
	return all, nil
}

// define finds one job's definition, and reads no other unless there is none.
func (c *Client) define(ctx context.Context, k *cluster, name string) (*definition, error) {
	if def := firstWith(k.ahead, name); def != nil {
		return def, nil
	}
	entry, err := c.get(ctx, c.store.Dynamic, name)
	if err != nil {
		return nil, err
	}
	if def := dynamicDefinition(name, entry, k.newest); def != nil {
		return def, nil
	}
	if def := k.behind().jobs[name]; def != nil {
		return def, nil
	}
	return nil, c.unknownJob(ctx, name)
}

func (c *Client) unknownJob(ctx context.Context, name string) error {
	k, err := c.look(ctx)
	if err != nil {
		return err
	}
	all, err := c.definitions(ctx, k)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(all))
	meant, found := suggest.Closest(name, names)
	// An imported name has a group or a digest, which people leave out.
	if at := slices.IndexFunc(names, func(whole string) bool { return strings.Contains(whole, name) }); !found && name != "" && at >= 0 {
		meant, found = names[at], true
	}
	if found {
		return ErrNotFound.Errorf("there is no job %q; did you mean %q?", name, meant)
	}
	if k.alive == 0 {
		return ErrNotFound.Errorf("there is no job %q in namespace %q, where no replica is alive", name, k.namespace)
	}
	return ErrNotFound.Errorf("there is no job %q in namespace %q", name, k.namespace)
}

func (c *Client) get(ctx context.Context, space, name string) (driver.Entry, error) {
	entries, err := c.store.Get(ctx, space, name)
	if err != nil {
		return driver.Entry{}, storeError(err)
	}
	return entries[0], nil
}

// examine reads one job.
func (c *Client) examine(ctx context.Context, name string) (*subject, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	k, err := c.look(ctx, name)
	if err != nil {
		return nil, err
	}
	def, err := c.define(ctx, k, name)
	if err != nil {
		return nil, err
	}
	entry, err := c.get(ctx, c.store.Jobs, name)
	if err != nil {
		return nil, err
	}
	s := k.subject(def.compile(), entry, k.now())
	return &s, nil
}

// survey reads every job, and returns them in order of name.
func (c *Client) survey(ctx context.Context) (*cluster, []subject, error) {
	var loading sync.WaitGroup
	loading.Go(func() { c.local() }) // it will be needed, and takes as long as the replicas' tables
	defer loading.Wait()
	k, err := c.look(ctx)
	if err != nil {
		return nil, nil, err
	}
	defs, err := c.definitions(ctx, k)
	if err != nil {
		return nil, nil, err
	}
	names := slices.Sorted(maps.Keys(defs))
	parallel.Each(len(names), 256, func(i int) { defs[names[i]].compile() }) // first, so that the records are fresh
	now := k.now()
	entries, err := c.store.List(ctx, c.store.Jobs)
	if err != nil {
		return nil, nil, storeError(err)
	}
	subjects := make([]subject, len(defs))
	parallel.Each(len(names), 256, func(i int) { subjects[i] = k.subject(defs[names[i]], entries[names[i]], now) })
	return k, subjects, nil
}
