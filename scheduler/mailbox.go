package scheduler

import "sync"

// A mailbox is a queue with one reader, whose writers never wait.
type mailbox[T any] struct {
	// filled receives after a post.
	filled chan struct{}

	mu           sync.Mutex
	items, spare []T
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{filled: make(chan struct{}, 1)} }

func (m *mailbox[T]) post(item T) {
	m.mu.Lock()
	m.items = append(m.items, item)
	first := len(m.items) == 1
	m.mu.Unlock()
	if first {
		select {
		case m.filled <- struct{}{}:
		default:
		}
	}
}

func (m *mailbox[T]) size() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.items)
}

// drain yields what has been posted so far.
func (m *mailbox[T]) drain(yield func(T) bool) {
	m.mu.Lock()
	items := m.items
	m.items = m.spare
	m.mu.Unlock()
	for _, item := range items {
		if !yield(item) {
			break
		}
	}
	clear(items)
	m.spare = items[:0]
}
