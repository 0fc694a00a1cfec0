package sidehare

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Error is a failure with a gRPC status code. Test for a code with [errors.Is] and the values
// below.
type Error struct {
	Code    codes.Code
	Message string
}

// The comments in messaging.proto say when the daemon gives each code.
var (
	ErrInvalidArgument    = &Error{Code: codes.InvalidArgument}
	ErrNotFound           = &Error{Code: codes.NotFound}
	ErrFailedPrecondition = &Error{Code: codes.FailedPrecondition}
	ErrPermissionDenied   = &Error{Code: codes.PermissionDenied}
	ErrUnauthenticated    = &Error{Code: codes.Unauthenticated}
	ErrResourceExhausted  = &Error{Code: codes.ResourceExhausted}
	ErrAborted            = &Error{Code: codes.Aborted}
	ErrUnavailable        = &Error{Code: codes.Unavailable}
	ErrDeadlineExceeded   = &Error{Code: codes.DeadlineExceeded}
	// ErrResponder means that the handler of a request or query failed.
	ErrResponder = &Error{Code: codes.Unknown}
	// ErrClosed means that the client or receiver has been closed.
	ErrClosed = &Error{Code: codes.Canceled, Message: "it is closed"}
)

func (e *Error) Error() string {
	return fmt.Sprintf("sidehare: %v: %s", e.Code, e.Message)
}

// Is matches the value for e's code, and the context package's error of the same meaning.
func (e *Error) Is(target error) bool {
	if other, ok := target.(*Error); ok {
		return other.Code == e.Code && other.Message == ""
	}
	return target == context.DeadlineExceeded && e.Code == codes.DeadlineExceeded ||
		target == context.Canceled && e.Code == codes.Canceled && e != ErrClosed
}

// GRPCStatus lets [status.Code] read the code.
func (e *Error) GRPCStatus() *status.Status {
	return status.New(e.Code, e.Message)
}

func errorf(code codes.Code, format string, arguments ...any) error {
	return &Error{code, fmt.Sprintf(format, arguments...)}
}

func invalid(format string, arguments ...any) error {
	return errorf(codes.InvalidArgument, format, arguments...)
}

// typed turns an error of gRPC or of a context into an [Error].
func typed(err error) error {
	if own := (*Error)(nil); err == nil || errors.As(err, &own) {
		return err
	}
	found, ok := status.FromError(err)
	if !ok {
		found = status.FromContextError(err)
	}
	return &Error{found.Code(), found.Message()}
}

// wentAway tells a stream that broke from one that the daemon refused.
func wentAway(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.Canceled, codes.Internal, codes.Unknown:
		return true
	}
	return false
}

func hadNoAnswer(err error) bool {
	return wentAway(err) || status.Code(err) == codes.DeadlineExceeded
}
