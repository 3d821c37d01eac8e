interface Waiter {
  weight: number;
  admit(): void;
  next?: Waiter;
}

/** A weighted FIFO semaphore. With the default `capacity` it is a mutex. */
export class Semaphore {
  private readonly capacity: number;
  private usedWeight = 0;
  // A linked list: `Array.shift` takes linear time on a long queue.
  private head: Waiter | undefined;
  private tail: Waiter | undefined;

  constructor(capacity = 1) {
    this.capacity = capacity;
  }

  /** Resolves to a release function, to be called once. A `weight` above the capacity is admitted alone. */
  acquire(weight = 1): Promise<() => void> {
    const release = (): void => {
      this.usedWeight -= weight;
      this.admitWaiters();
    };
    return new Promise((resolve) => {
      const waiter = { weight, admit: () => resolve(release) };
      if (this.head && this.tail) this.tail.next = waiter;
      else this.head = waiter;
      this.tail = waiter;
      this.admitWaiters();
    });
  }

  /** Holds `weight` until `operation` settles. */
  async runExclusive<Result>(operation: () => Result | Promise<Result>, weight = 1): Promise<Result> {
    const release = await this.acquire(weight);
    try {
      return await operation();
    } finally {
      release();
    }
  }

  private admitWaiters(): void {
    for (let waiter = this.head; waiter; waiter = this.head) {
      if (this.usedWeight > 0 && this.usedWeight + waiter.weight > this.capacity) return;
      this.head = waiter.next;
      this.usedWeight += waiter.weight;
      waiter.admit();
    }
  }
}
