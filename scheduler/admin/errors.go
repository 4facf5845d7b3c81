package admin

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/solocron/solocron/scheduler/client"
)

// The codes that only HTTP adds to those of package client.
const (
	// ErrUnauthorized means that the token is missing or wrong.
	ErrUnauthorized client.Code = "unauthorized"
	// ErrForbidden refuses a write from another site, or to a read-only API.
	ErrForbidden client.Code = "forbidden"
	// ErrDisabled means that the server has no token, and so no API.
	ErrDisabled client.Code = "disabled"
	// ErrNoRoute means that the API has no such path.
	ErrNoRoute client.Code = "no_route"
	// ErrMethod means that the path has no such method.
	ErrMethod client.Code = "wrong_method"
	// ErrTooLarge means that the body is over its limit.
	ErrTooLarge client.Code = "too_large"
)

var statuses = map[client.Code]int{
	client.ErrInvalid:     http.StatusBadRequest,
	client.ErrNotFound:    http.StatusNotFound,
	client.ErrConflict:    http.StatusConflict,
	client.ErrNoReplica:   http.StatusConflict,
	client.ErrTimeout:     http.StatusGatewayTimeout,
	client.ErrDamaged:     http.StatusInternalServerError,
	client.ErrUnavailable: http.StatusServiceUnavailable,
	ErrUnauthorized:       http.StatusUnauthorized,
	ErrForbidden:          http.StatusForbidden,
	ErrDisabled:           http.StatusNotFound,
	ErrNoRoute:            http.StatusNotFound,
	ErrMethod:             http.StatusMethodNotAllowed,
	ErrTooLarge:           http.StatusRequestEntityTooLarge,
}

// A failure is the body of every answer but 200.
type failure struct {
	Error client.Error `json:"error"`
}

func writeError(w http.ResponseWriter, err error) {
	body := failure{client.Error{Code: client.ErrUnavailable, Message: err.Error()}}
	if coded, ok := errors.AsType[*client.Error](err); ok {
		body.Error.Code = coded.Code
	}
	writeJSON(w, cmp.Or(statuses[body.Error.Code], http.StatusInternalServerError), body)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only when the caller has gone
}
