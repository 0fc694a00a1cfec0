package sidehare

import (
	"context"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

// declarations passes on the admin stub's calls, and remembers the topology that they leave,
// which a daemon forgets when it exits.
type declarations struct {
	*link
	mu   sync.Mutex
	kept []*pb.DeclareRequest
	// known has the bytes of each kept request, so that declaring the same again takes no room.
	known map[string]bool
}

func (d *declarations) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	if err := d.link.Invoke(ctx, method, request, response, options...); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch request := request.(type) {
	case *pb.DeclareRequest:
		kept := proto.CloneOf(request)
		// A generated name must stay the one that the caller now knows.
		for i, name := range response.(*pb.DeclareResponse).QueueNames {
			kept.Topology.Queues[i].Name = name
		}
		d.keep(kept)
	case *pb.UnbindRequest:
		d.edit(request.Transport, func(topology *pb.Topology) { unbind(topology, request) })
	case *pb.DeleteExchangeRequest:
		d.edit(request.Transport, func(topology *pb.Topology) { deleteExchange(topology, request.Exchange) })
	case *pb.DeleteQueueRequest:
		d.edit(request.Transport, func(topology *pb.Topology) {
			topology.Queues = slices.DeleteFunc(topology.Queues, func(each *pb.Queue) bool { return each.Name == request.Queue })
		})
	}
	return nil
}

// restore returns nil when a daemon has them all again.
func (d *declarations) restore() error {
	if err := d.probe(d.life); err != nil {
		return err
	}
	d.mu.Lock()
	kept := d.kept
	d.mu.Unlock()
	for _, request := range kept {
		ctx, cancel := context.WithTimeout(d.life, callTimeout)
		_, err := d.admin.Declare(ctx, request)
		cancel()
		if hadNoAnswer(err) {
			return err
		} else if err != nil {
			d.log.Error("sidehare: cannot repeat a declaration", "error", err)
		}
	}
	return nil
}

func (d *declarations) keep(request *pb.DeclareRequest) {
	// It has been encoded once already.
	key, _ := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	if proto.Size(request.Topology) > 0 && !d.known[string(key)] {
		d.known[string(key)] = true
		d.kept = append(d.kept, request)
	}
}

func (d *declarations) edit(transport string, change func(*pb.Topology)) {
	before := d.kept
	d.kept, d.known = nil, map[string]bool{}
	for _, request := range before {
		// Only the daemon knows which transport an empty name means.
		if transport == "" || request.Transport == "" || request.Transport == transport {
			request = proto.CloneOf(request)
			change(request.Topology)
		}
		d.keep(request)
	}
}

func unbind(topology *pb.Topology, request *pb.UnbindRequest) {
	dropBindings(topology, func(queue, exchange string, binding *pb.Binding) bool {
		return queue == request.GetQueue() && exchange == request.GetExchange() && proto.Equal(binding, request.Binding)
	})
}

func deleteExchange(topology *pb.Topology, name string) {
	topology.Exchanges = slices.DeleteFunc(topology.Exchanges, func(each *pb.Exchange) bool { return each.Name == name })
	dropBindings(topology, func(_, _ string, binding *pb.Binding) bool { return binding.Exchange == name })
}

// dropBindings gives drop the name of the queue or exchange that each binding feeds.
func dropBindings(topology *pb.Topology, drop func(queue, exchange string, binding *pb.Binding) bool) {
	for _, fed := range topology.Queues {
		fed.Bindings = slices.DeleteFunc(fed.Bindings, func(each *pb.Binding) bool { return drop(fed.Name, "", each) })
	}
	for _, fed := range topology.Exchanges {
		fed.Bindings = slices.DeleteFunc(fed.Bindings, func(each *pb.Binding) bool { return drop("", fed.Name, each) })
	}
}
