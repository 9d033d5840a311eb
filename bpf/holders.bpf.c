// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the processes and descriptors that hold the target's sockets, in every namespace. */
#include "scope.bpf.h"

static __always_inline bool has_traffic_class(struct sock *sk)
{
	if (bpf_core_field_exists(sk->sk_cgrp_data.classid) && sk->sk_cgrp_data.classid)
		return true;
	return bpf_core_field_exists(struct net_device, priomap) &&
	       BPF_CORE_READ(sk, sk_dst_cache, dev, priomap);
}

SEC("iter/task_file")
int sockfit_holders(struct bpf_iter__task_file *iterator)
{
	struct task_struct *task = iterator->task;
	struct file *file = iterator->file;
	struct holder_entry holder = { 0 };
	struct socket *socket;
	struct sock *sk;

	if (!task || !file)
		return 0;
	socket = bpf_sock_from_file(file);
	sk = socket ? socket->sk : NULL;
	if (!sk || sk->sk_type != SOCK_STREAM || sk->sk_protocol != IPPROTO_TCP ||
	    (sk->__sk_common.skc_family != AF_INET && sk->__sk_common.skc_family != AF_INET6))
		return 0;
	holder.foreign = !socket_in_target(sk);
	if (holder.foreign && !cgroup_in_target(&task->cgroups->dfl_cgrp))
		return 0;
	holder.cookie = sk->__sk_common.skc_cookie.counter;
	holder.netns = net_of(sk)->ns.inum;
	holder.classed = has_traffic_class(sk);
	holder.fd = iterator->fd;
	read_owner(task, &holder.owner);
	bpf_seq_write(iterator->meta->seq, &holder, sizeof(holder));
	return 0;
}
