package roster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/solocron/solocron/internal/alarm"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/lease"
	"github.com/solocron/solocron/scheduler/internal/state"
)

const (
	// pollEvery is within the watchdog's interval, so that it need not ask too.
	pollEvery = 900 * time.Millisecond
	// RetryEvery is the interval while the replica is not ready, or has trouble with the store.
	RetryEvery = 400 * time.Millisecond
	// bulkTimeout is for reading and writing whole tables.
	bulkTimeout = 30 * time.Second
	// relistEvery is how soon a dynamic job whose announcement was lost is found.
	relistEvery = 5 * time.Minute
)

// An Update is what one poll of the store found.
type Update struct {
	// Err is why the poll failed. Of the rest, only Presence is then set.
	Err    error
	Status driver.Status
	// Presence is the replica's own, once it has joined. A new one means that
	// the replica was away, and may have missed anything.
	Presence *lease.Lease
	// Ready says that the replica may claim jobs, for as long as it holds its
	// Presence. The fields below are set only with it.
	Ready bool

	// Began is when the poll began, by Clock.Now; Sent is the same by the monotonic clock.
	Began state.Time
	Sent  time.Time
	// View is the same pointer for as long as no job can have moved.
	View     *View
	Doubt    state.Time
	Requests []state.Request
	// Dynamic are the stored definitions that changed since the last ready Update.
	Dynamic map[string][]byte
	// Unreadable is what had to be left out.
	Unreadable []error
}

// Wishes are what a replica wants its peers to know. They may change at any time.
type Wishes struct {
	Table     state.PackedTable
	Index     Index
	LoadError string
	Draining  bool
	// Restored is the latest epoch into which the replica has put back its jobs' records.
	Restored time.Time
	// Incomplete says that the store refused some of them, and kept older ones.
	Incomplete bool
}

// A Session is one replica's membership of its cluster.
type Session struct {
	store  *state.Store
	keeper *lease.Keeper
	clock  *Clock
	poked  chan struct{}

	mu     sync.Mutex
	wishes Wishes

	// The rest belongs to Run.
	self      state.Member
	presence  *lease.Lease
	published publication
	tables    map[string]Index
	view      *View
	dynamic   *state.Follower
	relistAt  time.Time
	recovery
}

// A publication identifies a writing of the replica's table. It is written
// again for each epoch and each joining, after which it may be gone.
type publication struct {
	layout   string
	epoch    state.Time
	presence *lease.Lease
}

// NewSession returns the Session of a replica, of which self has the parts that never change.
func NewSession(store *state.Store, keeper *lease.Keeper, clock *Clock, self state.Member) *Session {
	return &Session{
		store: store, keeper: keeper, clock: clock, self: self, poked: make(chan struct{}, 1),
		tables: map[string]Index{}, dynamic: store.Follow(), recovery: recovery{peers: map[string]*peer{}},
	}
}

// Wish changes the replica's Wishes, which are announced at once.
func (s *Session) Wish(change func(*Wishes)) {
	s.mu.Lock()
	change(&s.wishes)
	s.mu.Unlock()
	s.Poke()
}

// Poke asks for a poll now.
func (s *Session) Poke() {
	select {
	case s.poked <- struct{}{}:
	default:
	}
}

// Run joins the cluster and sends an Update after each poll. When ctx ends it
// says goodbye and returns.
func (s *Session) Run(ctx context.Context, updates chan<- Update) {
	hints := s.store.Hints(ctx, s.store.Board)
	defer s.leave(ctx)
	timer := alarm.New()
	defer timer.Close()
	for {
		update := Update{Began: state.TimeOf(s.clock.Now()), Sent: time.Now()}
		if err := s.poll(ctx, &update); err != nil {
			update = Update{Err: err}
		}
		if update.Presence = s.presence; ctx.Err() != nil {
			return
		}
		select {
		case updates <- update:
		case <-ctx.Done():
			return
		}
		s.pause(ctx, timer, hints, &update)
	}
}

// pause waits until the next poll. A store that fails is not hurried.
func (s *Session) pause(ctx context.Context, timer *alarm.Alarm, hints <-chan driver.Hint, last *Update) {
	poked, interval := s.poked, pollEvery
	if !last.Ready {
		interval = RetryEvery
	}
	if last.Err != nil {
		hints, poked = nil, nil
	}
	timer.Reset(interval)
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-poked:
	case <-hints:
	}
	for range len(hints) {
		<-hints // the poll that follows answers them all
	}
}

func (s *Session) poll(ctx context.Context, update *Update) error {
	board, status, err := s.read(ctx)
	if err != nil {
		return err
	}
	update.Status = status
	ctx, cancel := context.WithTimeout(ctx, bulkTimeout)
	defer cancel()
	// Either of these outdates the board that was read.
	if s.noticeEpoch(status) {
		s.Poke()
		return nil
	}
	if !s.restored {
		s.Poke()
		return s.restore(ctx)
	}
	if err := s.present(ctx, &board, status); err != nil || status.Healing || !s.healed(&board) {
		return err
	}
	if err := s.tidy(ctx, &board); err != nil {
		return err
	}
	update.Unreadable = slices.Concat(board.Unreadable, s.readTables(ctx, board.Members))
	if update.Dynamic, err = s.readDynamic(ctx, board.Feed); err != nil {
		return err
	}
	if view := NewView(board.Members, s.tables); !view.same(s.view) {
		s.view = view
	}
	update.Ready, update.View, update.Doubt, update.Requests = true, s.view, s.doubt, board.Requests
	return nil
}

// read takes the status last, so that an unchanged epoch vouches for the board.
func (s *Session) read(ctx context.Context) (board state.Board, status driver.Status, err error) {
	ctx, cancel := driver.WithCallTimeout(ctx, s.store.Backend)
	defer cancel()
	if board, err = s.store.ReadBoard(ctx); err != nil {
		return board, status, err
	}
	sent := time.Now()
	if status, err = s.store.Status(ctx); err == nil {
		s.clock.observe(sent, status.Now)
		s.keeper.Observe(status)
	}
	return board, status, err
}

// readTables fetches the tables of live members, and forgets the rest. A member
// whose table cannot be read has no seat until it can.
func (s *Session) readTables(ctx context.Context, members []state.Member) (unreadable []error) {
	tables := map[string]Index{}
	for _, member := range members {
		id := member.Table.ID
		if index, known := s.tables[id]; known {
			tables[id] = index
		}
		if _, known := tables[id]; known || !member.Alive() {
			continue
		}
		if table, err := s.store.ReadTable(ctx, member.Table); err != nil {
			unreadable = append(unreadable, err)
		} else {
			tables[id] = IndexOf(table)
		}
	}
	s.tables = tables
	return unreadable
}

func (s *Session) readDynamic(ctx context.Context, feed driver.Version) (map[string][]byte, error) {
	if now := time.Now(); now.After(s.relistAt) {
		s.relistAt = now.Add(relistEvery)
		s.dynamic.Relist()
	}
	names, err := s.dynamic.Update(ctx, feed)
	if len(names) == 0 {
		return nil, err
	}
	changed := make(map[string][]byte, len(names))
	for _, name := range names {
		changed[name] = s.dynamic.Entries[name].Record
	}
	return changed, nil
}
