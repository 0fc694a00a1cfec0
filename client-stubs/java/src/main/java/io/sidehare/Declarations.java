package io.sidehare;

import io.sidehare.v1.AdminServiceGrpc;
import io.sidehare.v1.Binding;
import io.sidehare.v1.DeclareRequest;
import io.sidehare.v1.DeleteExchangeRequest;
import io.sidehare.v1.DeleteQueueRequest;
import io.sidehare.v1.Topology;
import io.sidehare.v1.UnbindRequest;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Changes topology at run time. What is declared here is declared again after a restart of the
 * daemon, until it is deleted or unbound here.
 */
public final class Declarations {
  private final Link link;
  private final Set<DeclareRequest> kept = new LinkedHashSet<>();

  Declarations(Link link) {
    this.link = link;
  }

  /** Returns the queues' names, with generated ones filled in. */
  public List<String> declare(Topology topology) {
    return declare(DeclareRequest.newBuilder().setTopology(topology).build());
  }

  /** Declares on the transport that the request names. */
  public List<String> declare(DeclareRequest request) {
    List<String> names =
        Waiting.await(link.call(AdminServiceGrpc.getDeclareMethod(), request, null))
            .getQueueNamesList();
    DeclareRequest.Builder named = request.toBuilder();
    // A generated name must stay the one that the caller now knows.
    for (int index = 0; index < names.size(); index++) {
      named.getTopologyBuilder().getQueuesBuilder(index).setName(names.get(index));
    }
    keep(named.build());
    return names;
  }

  /** Removes one binding. */
  public void unbind(UnbindRequest request) {
    Waiting.await(link.call(AdminServiceGrpc.getUnbindMethod(), request, null));
    edit(
        request.getTransport(),
        topology ->
            dropBindings(
                topology,
                request.getQueue()::equals,
                request.getExchange()::equals,
                request.getBinding()::equals));
  }

  /** Deletes an exchange, with its bindings. */
  public void deleteExchange(DeleteExchangeRequest request) {
    Waiting.await(link.call(AdminServiceGrpc.getDeleteExchangeMethod(), request, null));
    String name = request.getExchange();
    edit(
        request.getTransport(),
        topology -> {
          var left = without(topology.getExchangesList(), each -> each.getName().equals(name));
          topology.clearExchanges().addAllExchanges(left);
          dropBindings(topology, any -> true, any -> true, each -> each.getExchange().equals(name));
        });
  }

  /** Returns how many messages it held. */
  public long deleteQueue(DeleteQueueRequest request) {
    long deleted =
        Waiting.await(link.call(AdminServiceGrpc.getDeleteQueueMethod(), request, null))
            .getDeletedMessages();
    edit(
        request.getTransport(),
        topology -> {
          var left =
              without(topology.getQueuesList(), each -> each.getName().equals(request.getQueue()));
          topology.clearQueues().addAllQueues(left);
        });
    return deleted;
  }

  /** Returns when a daemon has them all again. Throws if none answers. */
  void restore() {
    link.probe();
    for (DeclareRequest request : snapshot()) {
      try {
        link.awaitOnce(AdminServiceGrpc.getDeclareMethod(), request, Link.CALL_TIMEOUT);
      } catch (SidehareException error) {
        if (error.hadNoAnswer()) {
          throw error;
        }
        Link.warn("cannot repeat a declaration", error);
      }
    }
  }

  private synchronized List<DeclareRequest> snapshot() {
    return List.copyOf(kept);
  }

  private synchronized void keep(DeclareRequest request) {
    if (request.getTopology().getSerializedSize() > 0) {
      kept.add(request);
    }
  }

  private synchronized void edit(String transport, Consumer<Topology.Builder> change) {
    List<DeclareRequest> before = snapshot();
    kept.clear();
    for (DeclareRequest request : before) {
      DeclareRequest.Builder changed = request.toBuilder();
      // Only the daemon knows which transport an empty name means.
      if (transport.isEmpty()
          || request.getTransport().isEmpty()
          || request.getTransport().equals(transport)) {
        change.accept(changed.getTopologyBuilder());
      }
      keep(changed.build());
    }
  }

  private static void dropBindings(
      Topology.Builder topology,
      Predicate<String> ofQueue,
      Predicate<String> ofExchange,
      Predicate<Binding> drop) {
    for (var fed : topology.getQueuesBuilderList()) {
      List<Binding> left =
          without(fed.getBindingsList(), drop.and(any -> ofQueue.test(fed.getName())));
      fed.clearBindings().addAllBindings(left);
    }
    for (var fed : topology.getExchangesBuilderList()) {
      List<Binding> left =
          without(fed.getBindingsList(), drop.and(any -> ofExchange.test(fed.getName())));
      fed.clearBindings().addAllBindings(left);
    }
  }

  private static <T> List<T> without(List<T> all, Predicate<T> unwanted) {
    return all.stream().filter(unwanted.negate()).toList();
  }
}
